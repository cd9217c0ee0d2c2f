package admin

import (
	"net/url"
	"slices"
	"time"
)

// row is a conversation in the list.
type row struct {
	Ref            ref     `json:"ref"`
	Serial         int64   `json:"serial"`
	ID             string  `json:"id"`
	FirstWords     string  `json:"firstWords"` // empty without the token
	Scope          string  `json:"scope"`
	Model          string  `json:"model"`
	API            string  `json:"api"`
	Client         string  `json:"client"`
	IdleSeconds    float64 `json:"idleSeconds"`
	TurnCount      int     `json:"turnCount"`
	Problem        problem `json:"problem"`
	SummaryProblem string  `json:"summaryProblem"`
	Running        bool    `json:"running"`
	Gauge          gauge   `json:"gauge"`
	Totals         totals  `json:"totals"`
}

// detail is everything held about a conversation.
type detail struct {
	row
	Turns       []turn       `json:"turns,omitempty"`
	Steps       []stepRecord `json:"steps,omitempty"`
	Text        text         `json:"text"`
	TextEvicted bool         `json:"textEvicted"`
	Locked      bool         `json:"locked"` // the request lacks the token, so Text is empty
}

// ref is a key written as a URL query, which unlike JSON keeps any bytes in an ID.
type ref key

// MarshalText implements encoding.TextMarshaler.
func (r ref) MarshalText() ([]byte, error) {
	return []byte(url.Values{"scope": {r.scope}, "id": {r.id}}.Encode()), nil
}

func parseRef(query url.Values) key {
	return keyOf(query.Get("scope"), query.Get("id"))
}

func (l *ledger) detail(k key, mayRead bool) (detail, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()

	c := l.conversations[k]
	if c == nil {
		return detail{}, false
	}
	view := detail{row: c.row(time.Now(), mayRead), Turns: c.turnsInOrder(), Steps: slices.Clone(c.steps), TextEvicted: c.textEvicted, Locked: !mayRead}
	if mayRead {
		view.Text = c.text
	}
	return view, true
}

func (c *conversation) row(now time.Time, mayRead bool) row {
	return row{
		Ref:            ref(c.key),
		Serial:         c.serial,
		ID:             c.key.id,
		FirstWords:     c.firstWordsFor(mayRead),
		Scope:          c.key.scope,
		Model:          c.model,
		API:            c.api,
		Client:         c.client,
		IdleSeconds:    now.Sub(c.active).Seconds(),
		TurnCount:      c.turnCount,
		Problem:        c.problem,
		SummaryProblem: c.summaryProblem,
		Running:        c.running > 0,
		Gauge:          c.gauge,
		Totals:         c.totals,
	}
}

func (c *conversation) firstWordsFor(mayRead bool) string {
	if !mayRead {
		return ""
	}
	return c.firstWords
}
