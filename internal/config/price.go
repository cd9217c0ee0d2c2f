package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"abridge/tokens"
)

// Price returns what a model costs: the price that models gives, else the one that
// its server lists. It reports false if neither has one, and does not allocate.
func (c *Config) Price(model string, listed func(model string) (tokens.Price, bool)) (tokens.Price, bool) {
	if m, ok := c.entry(model, func(m Model) bool { return m.Price != nil }); ok {
		return *m.Price, true
	}
	return listed(model)
}

const priceExample = "{input: 3, cached: 0.3, cache_write: 3.75, output: 15}"

func decodePrice(raw any) (*tokens.Price, error) {
	values, err := nested[map[string]any](raw, priceExample)
	if err != nil {
		return nil, err
	}
	var p tokens.Price
	rates := map[string]*float64{"input": &p.Input, "cached": &p.Cached, "cache_write": &p.CacheWrite, "output": &p.Output}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		switch {
		case ratePattern.MatchString(key):
			return nil, errors.New("inside braces a comma ends a number, so write a decimal point, as in 3.75")
		case rates[key] == nil:
			return nil, unknownKey(key, slices.Sorted(maps.Keys(rates)))
		case values[key] == nil:
			continue
		}
		if *rates[key], err = scalar(values[key], parseRate); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
	}
	if values["input"] == nil || values["output"] == nil {
		return nil, errors.New("needs input and output, as in " + priceExample)
	}
	for _, key := range []string{"cached", "cache_write"} {
		if values[key] == nil {
			*rates[key] = p.Input
		}
	}
	switch {
	case p.Cached > p.Input:
		return nil, fmt.Errorf("cached (%g) must not be above input (%g)", p.Cached, p.Input)
	case p.CacheWrite < p.Input:
		return nil, fmt.Errorf("cache_write (%g) must not be below input (%g): it is the whole price of a written token, so leave it out if there is no surcharge", p.CacheWrite, p.Input)
	}
	return &p, nil
}

var ratePattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// parseRate reads dollars per million tokens.
func parseRate(text string) (float64, error) {
	const least, most = 0.001, 100_000
	rate, err := strconv.ParseFloat(text, 64)
	switch {
	case strings.Contains(text, "$"):
		return 0, fmt.Errorf("%q has a dollar sign; write only the number, such as 3 or 0.25", text)
	case strings.Contains(text, ","):
		return 0, fmt.Errorf("%q has a comma; write a decimal point, as in 3.75", text)
	case err != nil || !ratePattern.MatchString(text) || rate > most:
		return 0, fmt.Errorf("%q is not a price from 0 to %d dollars per million tokens, such as 3 or 0.25", text, most)
	case rate > 0 && rate < least:
		return 0, fmt.Errorf("%s looks like the price of one token; write that of a million, %.6g", text, rate*1e6)
	}
	return rate, nil
}
