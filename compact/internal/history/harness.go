package history

import (
	"regexp"
	"slices"
	"strings"
)

// harnessTags are what agents' harnesses put around the text that they add to a user's message.
var harnessTags = slices.Concat(reminderTags, []string{"environment_context", "user_instructions", "skill", "turn_aborted"})

// projectHeading opens Codex's message of project instructions, which has a tag too general to go by alone.
const projectHeading = "# AGENTS.md instructions"

// splitHarness returns what a person wrote in a user's text, and the blocks that a harness added.
func splitHarness(words string) (said string, blocks []string) {
	if isBriefing(words) {
		return "", []string{words}
	}
	if end := strings.LastIndex(words, "</INSTRUCTIONS>"); end >= 0 && strings.HasPrefix(words, projectHeading) {
		end += len("</INSTRUCTIONS>")
		words, blocks = words[end:], append(blocks, words[:end])
	}
	said, tagged := splitTagged(words, harnessTags)
	if blocks = append(blocks, tagged...); blocks == nil {
		return words, nil
	}
	return said, blocks
}

// splitTagged returns text without the blocks in any of tags, and those blocks.
// A tag inside a line is the subject of the text, and opens no block.
func splitTagged(words string, tags []string) (rest string, blocks []string) {
	var kept []string
	keep := func(part string) {
		if part = strings.TrimSpace(part); part != "" {
			kept = append(kept, part)
		}
	}
	var unclosed []string
	for at := 0; ; at++ {
		next := strings.IndexByte(words[at:], '<')
		if next < 0 {
			break
		}
		at += next
		tag, _, _ := strings.Cut(words[at+1:min(at+32, len(words))], ">")
		if !slices.Contains(tags, tag) || slices.Contains(unclosed, tag) || at > 0 && words[at-1] != '\n' {
			continue
		}
		length := strings.Index(words[at:], "</"+tag+">")
		if length < 0 {
			unclosed = append(unclosed, tag)
			continue
		}
		end := at + length + len("</>") + len(tag)
		keep(words[:at])
		words, blocks, at = words[end:], append(blocks, words[at:end]), -1
	}
	keep(words)
	return strings.Join(kept, "\n"), blocks
}

// instructionFile matches the names under which agents keep a project's instructions.
var instructionFile = regexp.MustCompile(`\b(?:CLAUDE|AGENTS|GEMINI|QWEN|CRUSH|SKILL)(?:\.\w+)?\.md\b|\.(?:cursor|cline|windsurf)rules|copilot-instructions|^<(?:user_instructions|skill)>`)

// IsInstructionFile reports whether the start of a text names one.
func IsInstructionFile(words string) bool {
	return instructionFile.MatchString(words[:min(len(words), 600)])
}

var announcesText = regexp.MustCompile(`(?i)contents? of|instructions|^<skill>`)

// bringsInstructions reports whether a harness's block has the text of such a file, and does not only mention one.
func bringsInstructions(block string) bool {
	return IsInstructionFile(block) && announcesText.MatchString(block[:min(len(block), 600)])
}

// InstructionsIn returns the instruction files that a harness has added to a tool's result.
func InstructionsIn(output string) []string {
	_, blocks := splitTagged(output, reminderTags)
	return slices.DeleteFunc(blocks, func(block string) bool { return !bringsInstructions(block) })
}
