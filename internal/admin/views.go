package admin

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"abridge/compact"
)

const maxRows = 100

// overview is the dashboard's front page.
type overview struct {
	BaseURL string `json:"baseURL"`
	Notice  string `json:"notice"`
	Locked  bool   `json:"locked"` // the request lacks the token
	Totals  totals `json:"totals"`
	Held    int    `json:"held"` // conversations in memory
	Rows    []row  `json:"rows"`
	More    bool   `json:"more"` // others match too
}

// row is a conversation in the list.
type row struct {
	Ref         ref     `json:"ref"`
	ID          string  `json:"id"`
	Scope       string  `json:"scope"`
	Model       string  `json:"model"`
	API         string  `json:"api"`
	IdleSeconds float64 `json:"idleSeconds"`
	Status      int     `json:"status"`
	Running     bool    `json:"running"`
	Gauge       gauge   `json:"gauge"`
	Totals      totals  `json:"totals"`
}

// detail is everything held about a conversation.
type detail struct {
	row
	Turns       []turn          `json:"turns,omitempty"`
	Steps       []compact.Event `json:"steps,omitempty"`
	Text        text            `json:"text"`
	TextEvicted bool            `json:"textEvicted"`
	Locked      bool            `json:"locked"` // the request lacks the token, so Text is empty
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

// overview lists the most recent conversations whose ID or model contains filter.
func (l *ledger) overview(filter string) overview {
	filter = strings.ToLower(filter)
	view := overview{Rows: make([]row, 0, maxRows)}
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()

	view.Totals, view.Held = l.totals, len(l.conversations)
	for element := l.recent.Front(); element != nil; element = element.Next() {
		c := conversationAt(element)
		if !strings.Contains(c.searchable, filter) {
			continue
		}
		if view.More = len(view.Rows) == maxRows; view.More {
			break
		}
		view.Rows = append(view.Rows, c.row(now))
	}
	return view
}

func (l *ledger) detail(k key) (detail, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()

	c := l.conversations[k]
	if c == nil {
		return detail{}, false
	}
	return detail{row: c.row(time.Now()), Turns: c.turnsInOrder(), Steps: slices.Clone(c.steps), Text: c.text, TextEvicted: c.textEvicted}, true
}

func (c *conversation) row(now time.Time) row {
	return row{
		Ref:         ref(c.key),
		ID:          c.key.id,
		Scope:       c.key.scope,
		Model:       c.model,
		API:         c.api,
		IdleSeconds: now.Sub(c.active).Seconds(),
		Status:      c.status,
		Running:     c.running > 0,
		Gauge:       c.gauge,
		Totals:      c.totals,
	}
}
