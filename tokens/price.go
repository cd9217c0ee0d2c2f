package tokens

import "strings"

// Price is what a model costs, in US dollars per million tokens. A token of the
// prompt is charged at one of the first three rates, never at two.
type Price struct {
	Input      float64 // neither read from the provider's cache nor written to it
	Cached     float64 // read from the cache; equal to Input if there is no discount
	CacheWrite float64 // written to the cache; equal to Input if there is no surcharge
	Output     float64
}

// UsualPrice has the ratios that most providers charge, for a model whose price is
// unknown. Its costs are in millions of fresh input tokens, not in dollars.
var UsualPrice = Price{Input: 1, Cached: 0.1, CacheWrite: 1.25, Output: 4}

// Cost is what a usage is charged.
func (p Price) Cost(u Usage) float64 {
	fresh := max(u.Prompt-u.Cached-u.Written, 0)
	return (p.Input*float64(fresh) + p.Cached*float64(u.Cached) + p.CacheWrite*float64(u.Written) + p.Output*float64(u.Completion)) / 1e6
}

// CataloguePrice returns a model's list price for a short prompt, at its maker
// or else at a host. It resolves names as Catalogue does, and does not allocate.
func CataloguePrice(model string) (Price, bool) {
	e := lookUp(model)
	if strings.HasSuffix(model, ":free") {
		return Price{}, e.window.Known()
	}
	return e.price, e.price != Price{}
}
