package provider

import "abridge/tokens"

// ListPrice is the catalogue's price for a model, unless this server may be running
// the model itself: a host's price for the same weights says nothing of what that
// costs. It makes no request, and does not allocate.
func (f *Finder) ListPrice(model string) (tokens.Price, bool) {
	if _, local := f.reported(model); local && !f.isCloud {
		return tokens.Price{}, false
	}
	if f.private {
		if _, closed := tokens.CatalogueClosed(model); !closed {
			return tokens.Price{}, false
		}
	}
	return tokens.CataloguePrice(model)
}
