package admin

import (
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	maxRows = 100
	// shownOneOffs are listed among the conversations, so that a first question is seen at once.
	shownOneOffs = 2
)

// listing asks for one page of conversations.
type listing struct {
	filter string // in lower case
	only   string // failed, compacted, one-off, or empty
	skip   int
	// held are the serials of rows that a reader is looking at. Those that still match stay on the page.
	held    map[int64]bool
	mayRead bool // conversation text
}

func parseListing(query url.Values, mayRead bool) listing {
	q := listing{filter: strings.ToLower(query.Get("filter")), only: query.Get("only"), held: map[int64]bool{}, mayRead: mayRead}
	q.skip, _ = strconv.Atoi(query.Get("skip")) // what is no number skips nothing
	for field := range strings.SplitSeq(query.Get("held"), ",") {
		if serial, err := strconv.ParseInt(field, 10, 64); err == nil && len(q.held) < maxRows {
			q.held[serial] = true
		}
	}
	return q
}

func (q *listing) matches(c *conversation) bool {
	switch {
	case q.only == "failed" && c.totals.Failed+c.totals.SummaryFailures == 0,
		q.only == "compacted" && c.totals.Compactions == 0 && !c.gauge.Compacted,
		q.only == "one-off" && !c.isOneOff():
		return false
	}
	return strings.Contains(c.searchable, q.filter) || q.mayRead && strings.Contains(c.searchableText, q.filter)
}

// overview is the dashboard's front page.
type overview struct {
	BaseURL string `json:"baseURL"`
	Notice  string `json:"notice"`
	Locked  bool   `json:"locked"` // the request lacks the token
	Totals  totals `json:"totals"`
	Held    int    `json:"held"` // conversations in memory
	Rows    []row  `json:"rows"`
	Matches int    `json:"matches"` // on all pages
	Folded  int    `json:"folded"`  // one-off requests that are on none
}

// overview lists the most recently active first.
func (l *ledger) overview(q listing) overview {
	var held, others []*conversation
	view, now := overview{Locked: !q.mayRead, Rows: make([]row, 0, maxRows)}, time.Now()
	folds, unfolded := q.filter == "" && q.only == "", shownOneOffs
	l.mu.Lock()
	defer l.mu.Unlock()

	for element := l.oneOffs.Front(); element != nil; element = element.Next() {
		if q.held[conversationAt(element).serial] { // or each new one would lengthen a list that is being read
			unfolded--
		}
	}
	for element := l.recent.Front(); element != nil; element = element.Next() {
		c := conversationAt(element)
		if !q.matches(c) {
			continue
		}
		if folds && c.isOneOff() && !q.held[c.serial] {
			if unfolded--; unfolded < 0 {
				view.Folded++
				continue
			}
		}
		if view.Matches++; q.held[c.serial] {
			held = append(held, c)
		} else if view.Matches > q.skip && len(others) < maxRows {
			others = append(others, c)
		}
	}
	for _, c := range append(held, others[:min(len(others), maxRows-len(held))]...) {
		view.Rows = append(view.Rows, c.row(now, q.mayRead))
	}
	view.Totals, view.Held = l.totals, len(l.conversations)
	return view
}
