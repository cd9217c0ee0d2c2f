package config

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWordsMatchInAnyCaseWhereverTheyAreSet(t *testing.T) {
	for i, setting := range Default().choices() {
		for _, word := range setting.words {
			t.Run(setting.key+"="+word, func(t *testing.T) {
				loud, empty := strings.ToUpper(word), write(t, "")
				section, key, _ := strings.Cut(setting.key, ".")
				fromFlag, err := Load(empty, map[string]string{setting.key: loud})
				require.NoError(t, err)
				fromFile := load(t, section+": {"+key+": "+loud[:1]+word[1:]+"}")
				t.Setenv(variable(setting.key), loud)
				for _, c := range []*Config{fromFlag, fromFile, load(t, "")} {
					assert.Equal(t, word, *c.choices()[i].value)
				}
			})
		}
	}
}

func TestOnlyTheSchemeOfAStoreLosesItsCase(t *testing.T) {
	assert.Equal(t, "redis://:PassWord@127.0.0.1", load(t, `store: {url: "Redis://:PassWord@127.0.0.1"}`).Store.URL)
	path := write(t, `store: {url: "FILE://Data.db"}`)
	c, err := Load(path, nil)
	require.NoError(t, err)
	assert.Equal(t, "file://"+filepath.Join(filepath.Dir(path), "Data.db"), c.Store.URL)
}

func TestAWrongWordIsQuotedAsWritten(t *testing.T) {
	_, err := Load(write(t, "log: {level: Loud}"), nil)
	assert.ErrorContains(t, err, `"Loud" is not one of debug, info, warn, error`)
}
