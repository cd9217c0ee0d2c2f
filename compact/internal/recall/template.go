package recall

import (
	"regexp"
	"slices"
	"strings"

	"abridge/compact/internal/lexicon"
	"abridge/compact/internal/text"
)

// In bytes: a message below minWrapped, or twice that with no marks, is all the user's; a question inside
// a longer one is at most maxOwn, and the label before it at most maxLabel.
const minWrapped, maxOwn, maxLabel = 300, 600, 40

var (
	questionTag = regexp.MustCompile(`(?is)<(?:user[_-]?)?(?:query|question|message|input|prompt)>(.*?)</`)
	// contextStart and contextEnd are what templates put around retrieved text.
	contextStart = regexp.MustCompile(`(?im)^[#\s]*(?:<` + contextTags + `[\s>]|\[context|(?:context|sources|documents|search results):|attached document)`)
	contextEnd   = regexp.MustCompile(`(?i)</` + contextTags + `>|\[end context[^\]]*\]`)
)

const contextTags = `(?:context|sources?|documents?|docs?|files?|attachments?|(?:search|retrieved|rag)[_-]\w+)`

// ownWords returns the question in a message that also has retrieved or pasted text, or else
// all of it. If templated is set, a front end has marked the question, and the user wrote no more.
func ownWords(message string) (own string, templated bool) {
	if len(message) < minWrapped {
		return message, false
	}
	message = strings.TrimSpace(ends(message))
	if own = markedQuestion(message); own != "" {
		return own, true
	}
	first, rest, _ := strings.Cut(message, "\n")
	if len(message) < 2*minWrapped || rest == "" {
		return message, false
	}
	for _, line := range []string{first, rest[strings.LastIndexByte(rest, '\n')+1:]} {
		if len(line) <= maxOwn/2 && Asks(line) {
			own = text.Join("\n", own, line)
		}
	}
	if own == "" {
		return message, false
	}
	return own, false
}

// markedQuestion is what a tag or a label names as the question, or what stands beside text that is marked as context.
func markedQuestion(message string) string {
	before, after := aroundContext(message)
	for _, outside := range []string{after, before} {
		if strings.Contains(outside, "</") {
			if tagged := questionTag.FindAllStringSubmatch(outside, -1); tagged != nil {
				return ifShort(tagged[len(tagged)-1][1])
			}
		}
		if question := labelled(outside); question != "" {
			return question
		}
	}
	beside := func(part string) string {
		if len(part) == len(message) {
			return ""
		}
		return ifShort(part)
	}
	if before, after = beside(before), beside(after); Asks(before) && !Asks(after) {
		return before
	}
	return after
}

// aroundContext returns what comes before and after the retrieved text. Where the mark is missing, that is the whole message.
func aroundContext(message string) (before, after string) {
	before, after = message, message
	for at, line := 0, ""; at < len(message); at += len(line) + 1 {
		line, _, _ = strings.Cut(message[at:], "\n")
		if len(before) == len(message) && strings.ContainsAny(line, "<[:") && contextStart.MatchString(text.FirstPiece(line, maxLabel)) {
			before = message[:at]
		}
		if strings.Contains(line, "</") || strings.Contains(line, "[END") {
			if marks := contextEnd.FindAllStringIndex(line, -1); marks != nil {
				after = message[at+marks[len(marks)-1][1]:]
			}
		}
		if line == "```" && len(before) < len(message) {
			after = message[at+len(line):]
		}
	}
	return before, after
}

// labelled returns what follows a label such as "Question:" in the last lines or the first, to the end of its line or of the next.
func labelled(outside string) string {
	const lastLines = 6
	lines := slices.DeleteFunc(strings.Split(outside, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	for i, line := range slices.Backward(lines) {
		if i > 1 && i < len(lines)-lastLines {
			continue
		}
		label, rest, ok := strings.Cut(strings.Replace(line, "：", ":", 1), ":")
		if !ok && line[0] != '#' || len(label) > maxLabel || !lexicon.Read(label).Has(lexicon.Label) {
			continue
		}
		if rest = strings.Trim(rest, "* \r"); rest == "" && i+1 < len(lines) {
			rest = lines[i+1]
		}
		return ifShort(rest)
	}
	return ""
}

func ifShort(words string) string {
	if words = strings.TrimSpace(words); len(words) > maxOwn {
		return ""
	}
	return words
}
