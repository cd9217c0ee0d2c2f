package tokens

import (
	"sort"
	"unicode/utf8"
)

// Estimate returns about how many tokens the o200k tokenizer makes of text,
// which need not be valid UTF-8. It rounds to the nearest token, so that the
// estimates of short texts can be summed; only empty text counts as none.
func Estimate(text string) int {
	if text == "" {
		return 0
	}
	var cost int64
	before := newline
	for text != "" {
		if text[0] < utf8.RuneSelf {
			n, c, last := leadingASCII(text, before)
			text, cost, before = text[n:], cost+c, last
			continue
		}
		r, n := utf8.DecodeRuneInString(text)
		s := scripts[sort.Search(len(scripts), func(i int) bool { return scripts[i].first > r })-1]
		text, cost, before = text[n:], cost+int64(pairCost[before][s.class]+s.cost), s.class
	}
	return max(1, int((cost+token/2)/token))
}

// leadingASCII returns the length, the cost and the last class of the ASCII
// that text starts with. The loop calls nothing, so it stays in registers.
func leadingASCII(text string, before class) (n int, cost int64, last class) {
	var lastFour uint32
	digits := 0 // since the first of a number
	for ; n < len(text) && text[n] < utf8.RuneSelf; n++ {
		b := text[n]
		c := asciiClass[b]
		lastFour = lastFour<<8 | uint32(b)
		switch { // The commonest case comes first, for speed.
		case c != digit && lastFour != uint32(b)*0x01010101:
			cost += int64(pairCost[before][c])
		case c != digit: // the same byte four times
			cost += int64(repeatCost[b])
		case before != digit:
			cost += int64(pairCost[before][c])
			digits = 0
		default:
			if digits++; digits%3 == 0 { // A token holds up to three digits.
				cost += token
			}
		}
		before = c
	}
	return n, cost, before
}

// token is the cost of one token: all costs are in 128ths.
const token = 128

type class uint8

const (
	vowel class = iota
	rare        // a consonant that is more at home in random text than in words
	consonant
	upper
	digit
	space
	newline
	joiner // punctuation that often shares a token with the next word
	punct
	foreign // a letter outside ASCII
	classes
)

var asciiClass = asciiTable(punct, map[string]class{
	"aeiouy":                     vowel,
	"jkqvxz":                     rare,
	"bcdfghlmnprstw":             consonant,
	"ABCDEFGHIJKLMNOPQRSTUVWXYZ": upper,
	"0123456789":                 digit,
	" \t":                        space,
	"\r\n":                       newline,
	"#*-./=_":                    joiner,
})

// pairCost is the cost of a character by the class of the one before it (the
// row) and its own (the column, in the same order).
//
// It was fitted together with the costs in scripts, by least squares on the
// relative error against o200k, over short sentences and pieces of about a
// thousand tokens: chats, manuals, source code, tool output, JSON, translations
// into some thirty languages and generated data. Costs were kept positive and
// pulled towards one token a word, so that pairs seldom seen stay plausible.
// Refit the two tables together: one entry means little alone.
var pairCost = [classes][classes]uint16{
	vowel:     {1, 5, 1, 138, 41, 119, 224, 51, 108, 1},
	rare:      {3, 261, 47, 218, 145, 113, 166, 78, 167, 16},
	consonant: {4, 47, 17, 138, 155, 99, 200, 65, 87, 1},
	upper:     {19, 95, 38, 14, 202, 81, 150, 153, 134, 1},
	digit:     {137, 172, 154, 89, 128, 105, 203, 102, 112, 131},
	space:     {1, 1, 2, 16, 184, 52, 1, 52, 52, 1},
	newline:   {149, 92, 92, 115, 50, 76, 14, 86, 82, 43},
	joiner:    {78, 84, 73, 65, 169, 82, 1, 34, 59, 48},
	punct:     {110, 134, 148, 116, 153, 86, 8, 86, 15, 20},
	foreign:   {1, 29, 1, 96, 151, 54, 255, 81, 57, 0},
}

// repeatCost is the cost of each character after the third in a run of the
// same one, read from what o200k makes of a run of a thousand.
var repeatCost = asciiTable(64, map[string]uint8{
	" ":                            1,
	"#*-./=_":                      2,
	"%+~":                          4,
	"\t\n!:;X":                     8,
	"<>?@^AFaflox":                 16,
	`"$'(),\|BCEILMOYbcdehikmrsvy`: 32,
})

// scripts divides the characters beyond ASCII into ranges, each reaching to
// the next. A character costs its range's cost on top of its pairCost.
var scripts = [...]struct {
	first rune
	class class
	cost  uint16
}{
	{0x0080, punct, 37},    // Latin-1 signs
	{0x00C0, foreign, 121}, // Western European accents
	{0x0100, foreign, 223}, // other Latin, combining marks
	{0x0370, foreign, 43},  // Greek
	{0x0400, foreign, 33},  // Cyrillic
	{0x0530, foreign, 38},  // Armenian, Hebrew, Arabic
	{0x0900, foreign, 38},  // Devanagari, Bengali
	{0x0A00, foreign, 47},  // other Indic scripts
	{0x0E00, foreign, 49},  // Thai
	{0x0E80, foreign, 48},  // Lao, Tibetan, Myanmar, Georgian
	{0x1100, foreign, 273}, // Ethiopic and rarer scripts
	{0x1780, foreign, 63},  // Khmer and its neighbours
	{0x1E00, foreign, 6},   // Vietnamese
	{0x2000, punct, 18},    // dashes, quotes
	{0x2070, punct, 67},    // arrows, mathematics
	{0x2500, punct, 6},     // horizontal lines
	{0x2502, punct, 94},    // box drawing
	{0x2550, punct, 6},     // the double horizontal line
	{0x2551, punct, 146},   // box drawing, blocks
	{0x25A0, punct, 46},    // shapes, dingbats
	{0x3000, punct, 136},   // CJK punctuation
	{0x3040, foreign, 80},  // kana
	{0x3100, foreign, 91},  // Han
	{0xAC00, foreign, 79},  // Hangul
	{0xD800, punct, 32},    // full-width forms, invalid bytes
	{0x10000, punct, 177},  // emoji
}

// asciiTable gives each character the value of the group that lists it, or else other.
func asciiTable[T class | uint8](other T, groups map[string]T) (table [utf8.RuneSelf]T) {
	for i := range table {
		table[i] = other
	}
	for chars, value := range groups {
		for _, r := range chars {
			table[r] = value
		}
	}
	return table
}
