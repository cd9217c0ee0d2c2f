package replay

import (
	"fmt"
	"io"
	"strings"
)

const chartWidth, chartHeight = 66, 12

// column is a stretch of turns. It shows the last of them.
type column struct {
	Turn
	compacted bool
}

func (r *Result) columns() []column {
	columns := make([]column, min(len(r.Turns), chartWidth))
	of := func(turn int) *column { return &columns[turn*len(columns)/len(r.Turns)] }
	for i, turn := range r.Turns {
		of(i).Turn = turn
	}
	for _, c := range r.Compactions {
		of(c.Turn - 1).compacted = true
	}
	return columns
}

// printChart draws tokens per turn. It ends a little above the window, or what is forwarded would be a flat line.
func (r *Result) printChart(out io.Writer) {
	top := min(r.Everything.Largest, r.Usable*6/5)
	step := float64(top) / chartHeight
	columns := r.columns()
	for row := chartHeight; row > 0; row-- {
		level := int((float64(row) - 0.5) * step)
		label, blank := "", " "
		switch {
		case row == int(float64(r.Usable)/step+0.5):
			label, blank = comma(r.Usable), "─"
		case row == chartHeight:
			label = comma(top)
		}
		var bars strings.Builder
		for _, c := range columns {
			switch {
			case c.Forwarded >= level:
				bars.WriteString("█")
			case c.Sent >= level && blank == " ":
				bars.WriteString("░")
			default:
				bars.WriteString(blank)
			}
		}
		fmt.Fprintf(out, "%10s │%s\n", label, strings.TrimRight(bars.String(), " "))
	}
	var axis strings.Builder
	for _, c := range columns {
		if c.compacted {
			axis.WriteString("▲")
		} else {
			axis.WriteString("─")
		}
	}
	fmt.Fprintf(out, "%10s └%s\n%12sturns 1 to %d   █ forwarded  ░ sent  ▲ compaction  ─ limit\n", "0", axis.String(), "", len(r.Turns))
}
