package tokens_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"abridge/tokens"
)

func reading(weight, count int) tokens.Reading {
	return tokens.Reading{Size: tokens.Size{Weight: weight}, Tokens: count}
}

func TestScaleStartsFromTheLastCount(t *testing.T) {
	scale := tokens.NewScale(2, reading(500, 600))
	assert.Equal(t, 600, scale.Tokens(500))
	assert.Equal(t, 800, scale.Tokens(600), "what is new counts at the model's density")
	assert.Equal(t, 300, scale.Tokens(250), "a lighter request has its share")
	assert.Equal(t, 50, scale.Weight(100))
}

func TestALongConversationHasItsOwnDensity(t *testing.T) {
	assert.InDelta(t, 1.5, tokens.NewScale(1, reading(4000, 6000)).Density, 0.001)
}

func TestCalibrationFollowsEachModel(t *testing.T) {
	c := tokens.NewCalibration()
	c.Add("a", reading(1000, 1000))
	for range 20 {
		c.Add("a", reading(1000, 2000))
	}
	density, known := c.Density("a")
	assert.True(t, known)
	assert.InDelta(t, 2, density, 0.01)

	density, known = c.Density("b")
	assert.False(t, known)
	assert.InDelta(t, 1, density, 0)
}

func TestCalibrationIgnoresCountsThatSayLittleOfTheTokenizer(t *testing.T) {
	images, stalled := reading(5000, 1000), reading(5000, 4000)
	images.Unsure, stalled.Stall = 3600, 4000
	for name, r := range map[string]tokens.Reading{"mostly template": reading(10, 40), "mostly images": images, "stalled": stalled} {
		c := tokens.NewCalibration()
		c.Add("m", r)
		_, known := c.Density("m")
		assert.False(t, known, name)
	}
}

func TestUsableWindowLeavesRoomForTheOutput(t *testing.T) {
	assert.Equal(t, 7000, tokens.Window{Total: 8000}.Usable(1000))
	assert.Equal(t, 4000, tokens.Window{Total: 8000}.Usable(7900), "at most half is reserved")
	assert.Equal(t, 5000, tokens.Window{Total: 8000, Input: 5000}.Usable(1000))
	assert.Zero(t, tokens.Window{}.Usable(1000))
}
