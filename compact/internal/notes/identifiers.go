package notes

import (
	"iter"
	"strings"
)

const minIdentifier, maxIdentifier = 5, 160 // bytes

// identifiers yields the words of text that a model could not guess: paths,
// symbols, addresses, codes and long numbers.
func identifiers(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i < len(text); i++ {
			if text[i] == '\\' && i+1 < len(text) && strings.IndexByte("nrt", text[i+1]) >= 0 {
				i++ // an escape, as in a tool call's arguments
				continue
			}
			start := i
			for i < len(text) && inIdentifier[text[i]] {
				i++
			}
			if i == start {
				continue
			}
			if i-start >= minIdentifier {
				word := strings.TrimLeft(strings.TrimRight(text[start:i], "./-@"), "-@")
				if len(word) >= minIdentifier && len(word) <= maxIdentifier && isName(word) && !isGuessable(word) && !yield(word) {
					return
				}
			}
			i--
		}
	}
}

var inIdentifier = func() (set [256]bool) {
	for c := range byte(128) {
		set[c] = isLetter(c) || isDigit(c) || strings.IndexByte("_./-@", c) >= 0
	}
	return set
}()

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }

var (
	// extensions end the names of files, such as time.go.
	extensions = setOf(`py js ts go rs c h cpp java rb sh md txt json yaml html log`)
	// builtIns open the names that a language's own library has.
	builtIns = setOf(`Math JSON Object Array String Number Promise Date console process document window fs os sys re math json time datetime
		np pd plt fmt strings errors http System std`)
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// isGuessable reports whether a model would write a name unaided: two plain words with a slash between, or a built-in.
func isGuessable(name string) bool {
	at := strings.IndexAny(name, "./")
	if at <= 0 {
		return false
	}
	first, rest := name[:at], name[at+1:]
	if name[at] == '/' {
		return isPlainWord(first) && isPlainWord(rest)
	}
	return builtIns[first] && !extensions[rest] && !strings.ContainsAny(rest, "_/")
}

func isPlainWord(word string) bool {
	return word != "" && isLetter(word[0]) && strings.Trim(word[1:], "abcdefghijklmnopqrstuvwxyz") == ""
}

// isName reports whether a word is written as no word of a language is.
func isName(word string) bool {
	letters, digits, marked := 0, 0, false
	for i := range len(word) {
		switch c := word[i]; {
		case isLetter(c):
			letters++
			marked = marked || i > 0 && (word[i-1] == '.' && !strings.Contains(word, "...") || c <= 'Z' && word[i-1] >= 'a')
		case isDigit(c):
			digits++
		default:
			marked = marked || c == '_' || c == '/' || c == '@'
		}
	}
	// A number with one letter after it is a unit, or a line in an editor's command.
	return letters > 0 && (marked || digits > 0 && (letters > 1 || isLetter(word[0]))) || digits >= 6 && !strings.Contains(word, ".")
}

// partsOf yields id and each run of its segments, such as b/c.go of a/b/c.go.
func partsOf(id string) iter.Seq[string] {
	return func(yield func(string) bool) {
		const maxSegments = 12
		edges := append(make([]int, 0, maxSegments+1), -1)
		for i := range len(id) {
			if (id[i] == '/' || id[i] == '.') && len(edges) < maxSegments {
				edges = append(edges, i)
			}
		}
		edges = append(edges, len(id))
		for i, start := range edges {
			for _, end := range edges[i+1:] {
				if !yield(id[start+1 : end]) {
					return
				}
			}
		}
	}
}
