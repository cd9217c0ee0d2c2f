package config

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const shippedFile = "../../config.yaml"

func TestShippedFileNamesEveryKeyAtItsDefault(t *testing.T) {
	c, err := Load(shippedFile, nil)
	require.NoError(t, err)
	assert.Equal(t, Default(), c)

	text, err := readText(shippedFile)
	require.NoError(t, err)
	values, err := parseFile(text)
	require.NoError(t, err)
	assert.ElementsMatch(t, keysOf(&Config{}), slices.Collect(maps.Keys(values)))
}
