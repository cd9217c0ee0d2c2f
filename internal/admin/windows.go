package admin

import (
	"cmp"
	"slices"

	"abridge/tokens"
)

const maxWindowRows = 200

// modelKey is what a window is learned for.
type modelKey struct{ scope, api, model string }

func (c *conversation) modelKey() modelKey { return modelKey{c.key.scope, c.api, c.model} }

// windowsView lists the models of the conversations in memory.
type windowsView struct {
	Rows []windowRow `json:"rows"`
	More bool        `json:"more"`
}

// windowRow is a model's window as of its latest request.
type windowRow struct {
	Model string `json:"model"`
	// API and Scope are set if replies have taught the window, which then holds for them alone. Ref is a conversation that has met it.
	API   string `json:"api"`
	Scope string `json:"scope"`
	Ref   ref    `json:"ref"`
	Gauge gauge  `json:"gauge"`
}

// isTaught reports whether the window comes from replies.
func (g *gauge) isTaught() bool {
	return g.Believed.Source == tokens.Accepted || g.Believed.Source == tokens.Learned || g.Believed.Source == tokens.Guessed
}

// windows has one row for all who share a stated window, and one for each that replies have taught.
func (l *ledger) windows() windowsView {
	type sameWindow struct {
		modelKey
		total  int
		source tokens.Source
	}
	view, decided, listed := windowsView{Rows: []windowRow{}}, map[modelKey]bool{}, map[sameWindow]bool{}
	l.mu.Lock()
	for element := l.recent.Front(); element != nil && !view.More; element = element.Next() {
		c := conversationAt(element)
		k, believed := c.modelKey(), c.gauge.Believed
		if believed.Source != tokens.Guessed { // a guess is one conversation's, so a later one does not overtake it
			if c.gauge.Level == "" || decided[k] {
				continue
			}
			decided[k] = true
		}
		if !c.gauge.isTaught() {
			k.scope, k.api = "", ""
		}
		if same := (sameWindow{k, believed.Total, believed.Source}); !listed[same] {
			if listed[same], view.More = true, len(view.Rows) == maxWindowRows; !view.More {
				view.Rows = append(view.Rows, windowRow{Model: k.model, API: k.api, Scope: k.scope, Ref: ref(c.key), Gauge: c.gauge})
			}
		}
	}
	l.mu.Unlock()
	slices.SortFunc(view.Rows, func(a, b windowRow) int {
		return cmp.Or(cmp.Compare(a.Model, b.Model), cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.API, b.API), a.Gauge.Believed.Total-b.Gauge.Believed.Total)
	})
	return view
}

func (l *ledger) forgetWindow(k modelKey) {
	l.mu.Lock()
	defer l.mu.Unlock()

	for _, c := range l.conversations {
		if c.modelKey() == k && c.gauge.isTaught() {
			c.gauge.Forgotten = true
		}
	}
}
