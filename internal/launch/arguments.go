package launch

import (
	"slices"
	"strings"
)

// arguments are a client's. What follows "--" is no flag.
type arguments []string

func (a arguments) flagsEnd() int {
	if end := slices.Index(a, "--"); end >= 0 {
		return end
	}
	return len(a)
}

func (a arguments) has(words ...string) bool {
	return slices.ContainsFunc(a[:a.flagsEnd()], func(word string) bool { return slices.Contains(words, word) })
}

// take returns the values of a flag that has any of names, and the arguments without it.
func (a arguments) take(names ...string) (values []string, rest arguments) {
	for i, end := 0, a.flagsEnd(); i < len(a); i++ {
		name, value, joined := strings.Cut(a[i], "=")
		switch {
		case i >= end || !slices.Contains(names, name) || !joined && i+1 == end:
			rest = append(rest, a[i])
		case joined:
			values = append(values, value)
		default:
			i++
			values = append(values, a[i])
		}
	}
	return values, rest
}

// value is the last that a flag is given, or empty.
func (a arguments) value(names ...string) string {
	if values, _ := a.take(names...); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// withFirst puts flags before any subcommand, and withLast after the user's own, which they then beat.
func (a arguments) withFirst(flags ...string) arguments { return slices.Concat(flags, a) }

func (a arguments) withLast(flags ...string) arguments {
	return slices.Concat(a[:a.flagsEnd()], flags, a[a.flagsEnd():])
}
