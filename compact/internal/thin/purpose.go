package thin

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"abridge/compact/internal/history"
	"abridge/compact/internal/text"
)

// What a call is for shows in its arguments' shape, or else in a word of its tool's name.
var (
	planWords    = []string{"todo", "plan", "checklist", "progress", "tasklist", "tasks", "taskcreate", "taskupdate"}
	skillWords   = []string{"skill", "instruction", "playbook", "guideline", "rules"}
	askingWords  = []string{"askuser", "ask_", "_ask", "question", "clarif", "confirm", "user_input", "userinput", "human", "approval", "attempt_completion", "exitplan", "exit_plan"}
	editingWords = []string{"edit", "write", "patch", "replace", "create_file", "insert", "append", "delete_file", "save", "diff"}
	addingWords  = []string{"append", "insert"}

	// A plan is a list of items that each have a state.
	planShape   = regexp.MustCompile(`\[\s*\{[^\]]*"(?:status|state|done|completed)"\s*:|(?m:^|\\n)\s*[-*] \[[ xX]\] `)
	askingShape = regexp.MustCompile(`"questions?"\s*:`)
	editShape   = regexp.MustCompile(`"(?:old_?(?:str|string|text)|old(?:String|Text)|new_?(?:str|string|text)|file_text|patch|diff|edits)"\s*:`)
	viewShape   = regexp.MustCompile(`"(?:command|action|mode)"\s*:\s*"(?:view|read|show)"`)
	// userAnswers opens a result that holds what the user said.
	userAnswers = regexp.MustCompile(`(?i)^(?:\[[^\]\n]*\] result:\s*)?(?:(?:the )?user(?:'s)? (?:has |did )?(?:answer|repl|respon|den[iy]|reject|approv|cho[os]|select|provid|doesn't want)|<(?:feedback|answer|user_message)>)`)

	// shellEdit finds the files that a command or a patch changes.
	shellEdit = regexp.MustCompile(`(?m)(?:\s>>?\s*|\btee (?:-a )?|^\*\*\* (?:Add|Update|Delete) File: |^\+\+\+ (?:b/)?|<path>|\b(?:rm|mv|cp|checkout|restore)(?: -\S*)*(?: \S+)?? )["']?([\w./~-]*\w\.\w+)\b` +
		`|\b(?:sed|perl) -\w*i(?s:.*?)\s([\w./~-]*\w\.\w+)["']?[ \t]*(?:$|&&|;|\|)`)
	// wholeShape and redirection match a call that gives all of a file's text.
	wholeShape  = regexp.MustCompile(`"(?:contents?|file_text)"\s*:`)
	redirection = regexp.MustCompile(`^[^\n]*\bcat (?:<<[^\n>]*)?>[^>]`)
	// scriptEdit matches a script that writes files, whose names may stand anywhere in it.
	scriptEdit = regexp.MustCompile(`open\([^)]*["'][wa]["']|\.write_text\(|writeFile`)
	fileName   = regexp.MustCompile(`[\w./~-]*\w\.[A-Za-z]\w{0,5}\b`)
)

func (c *call) isNamed(words []string) bool {
	name := strings.ToLower(c.tool)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}

func (c *call) isPlan() bool {
	return !c.isQuestion() && (c.isNamed(planWords) || len(c.named()) == 0 && planShape.MatchString(c.arguments))
}

func (c *call) isQuestion() bool {
	return c.isNamed(askingWords) || strings.EqualFold(c.tool, "ask") || len(c.arguments) < 4096 && askingShape.MatchString(c.arguments)
}

// loadsInstructions reports whether the call brings a skill, or reads a file of instructions.
func (c *call) loadsInstructions() bool {
	return c.isNamed(skillWords) || len(c.arguments) < 400 && history.IsInstructionFile(c.arguments) && len(c.changed) == 0
}

// named lists the arguments that are nothing but a file's name.
func (c *call) named() []string {
	return slices.DeleteFunc(slices.Clone(c.texts), func(s string) bool { return len(s) > 300 || s == "" || fileName.FindString(s) != s })
}

func (c *call) findChanged() (files []string) {
	editing := !viewShape.MatchString(text.FirstPiece(c.arguments, 300)) && (c.isNamed(editingWords) || editShape.MatchString(c.arguments))
	if files = c.named(); len(files) > 0 {
		if editing {
			return files[:1]
		}
		return nil
	}
	files = nil
	for _, command := range c.texts {
		for _, match := range shellEdit.FindAllStringSubmatch(outsideHereDocuments(command), -1) {
			if editing || !strings.HasPrefix(match[0], "<path>") {
				files = append(files, match[1]+match[2])
			}
		}
	}
	return files
}

// overwrites is the file that the call writes from start to end, or nothing.
func (c *call) overwrites() string {
	files := c.changed
	if len(files) != 1 {
		return ""
	}
	if len(c.named()) > 0 && wholeShape.MatchString(c.arguments) && !c.isNamed(addingWords) || slices.ContainsFunc(c.texts, redirection.MatchString) {
		return files[0]
	}
	return ""
}

// mayChange lists the names of all the files that the call could have changed.
func (c *call) mayChange() []string {
	files := slices.Clone(c.changed)
	for _, command := range c.texts {
		if len(c.named()) == 0 && scriptEdit.MatchString(command) {
			files = append(files, fileName.FindAllString(command, -1)...)
		}
	}
	return baseNames(files)
}

// mentions lists the names of the files that the call may show.
func (c *call) mentions() []string {
	if files := c.named(); len(files) > 0 {
		return baseNames(files)
	}
	return baseNames(fileName.FindAllString(text.FirstPiece(strings.Join(c.texts, " "), 1000), -1))
}

func baseNames(files []string) []string {
	for i, file := range files {
		files[i] = path.Base(file)
	}
	return files
}

var hereDocument = regexp.MustCompile(`<<-?\s*["']?(\w+)["']?.*\n`)

// outsideHereDocuments leaves out the text that a command passes on, unless that is a patch.
func outsideHereDocuments(command string) (outside string) {
	for {
		at := hereDocument.FindStringSubmatchIndex(command)
		if at == nil || strings.Contains(command[:at[1]], "patch") || strings.Contains(command[:at[1]], "git apply") {
			return outside + command
		}
		outside += command[:at[1]]
		_, command, _ = strings.Cut(command[at[1]-1:], "\n"+command[at[2]:at[3]])
	}
}
