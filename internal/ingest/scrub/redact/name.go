package redact

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Name returns the name of a span, a tool or an agent, if it has one of the shapes that
// programmers give to their steps:
//
//	an identifier                 Snapshot.track, mcp__files__read_file
//	an operation and its target   chat gpt-5, execute_tool read_file, GET /v1/models
//	a title of a few words        Agent workflow, load user config, step 2
//
// Anything else may be a task, a query or a command line. Of that only the first words
// stay, as far as they say what sort of span this is: "Bash: psql -h db" gives
// "Bash REDACTED".
func Name(name string) string {
	words := strings.Fields(name)
	switch {
	case len(words) == 0:
		return ""
	case len(words) == 1 && IsIdentifier(words[0]):
		return words[0]
	case len(words) == 1 && strings.Contains(name, "://"):
		return URL(words[0])
	}
	first, rest := words[0], words[1:]
	switch {
	case len(rest) == 0:
		return Mark
	case httpMethods.has(first) && isAddress(rest[0]), isOperation(first) && strings.Contains(rest[0], "://"):
		if address := URL(rest[0]); address != Mark {
			return first + " " + address + titleAfter(rest[1:])
		}
	case modelOperations.has(first) && len(rest) == 1:
		return first + " " + Model(rest[0])
	case len(rest) == 1 && takesTarget(first, rest[0]), isOperation(first) && isTitle(rest), isTitle(words):
		return strings.Join(words, " ")
	}
	return withoutPayload(first, rest)
}

// withoutPayload returns what stays of a name that has none of the shapes.
func withoutPayload(first string, rest []string) string {
	label, hasColon := strings.CutSuffix(first, ":")
	wasCut := slices.Equal(rest, []string{Mark})
	switch {
	case !IsIdentifier(label), label == Mark:
		return Mark
	case hasColon, wasCut, isOperation(label) && !isStepWord(label):
		return label + " " + Mark
	case !isStepWord(label):
		return Mark
	}
	kept := []string{label}
	for _, word := range rest[:min(len(rest)-1, maxTitleWords-1)] {
		if !isStepWord(word) {
			break
		}
		kept = append(kept, word)
	}
	return strings.Join(kept, " ") + " " + Mark
}

// titleAfter keeps the words that ASGI puts after a route, as in "POST /chat http send".
func titleAfter(words []string) string {
	if len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return !isStepWord(word) }) {
		return ""
	}
	return " " + strings.Join(words, " ")
}

// isOperation reports whether a word names a kind of step, so that its target may follow.
// Producers invent them as code is spelled: "execute_tool", "ai.toolCall", "tools/call".
func isOperation(word string) bool {
	isCode := strings.ContainsAny(word, "_./") && IsIdentifier(word) && !isScript(word)
	return isCode || httpMethods.has(word) || modelOperations.has(word) || plainOperations.has(word)
}

// takesTarget reports whether target is the name of a tool, an agent or a table. Only the
// well-known operations are sure to be followed by one: "read_file plan.md" is a tool at work.
func takesTarget(operation, target string) bool {
	isKnown := plainOperations.has(operation) || httpMethods.has(operation)
	return IsIdentifier(target) && (isKnown || isOperation(operation) && !strings.ContainsAny(target, "./"))
}

const maxTitleWords = 4

// isTitle reports whether words are a short title. A sentence has small words that join
// it, and a command line starts with a program. A task is mostly in its owner's words, so at least
// half of a title's must be those of a program's steps: "fetch invoices", but not "refund Alice".
func isTitle(words []string) bool {
	own := 0
	for _, word := range words {
		switch {
		case isStepWord(word), len(word) <= maxCodeLength && isDigits(word):
		case !isPlainWord(word), joiningWords.has(strings.ToLower(word)):
			return false
		default:
			own++
		}
	}
	return len(words) <= maxTitleWords && 2*own <= len(words) && !programs.has(words[0])
}

func isStepWord(word string) bool {
	word = strings.ToLower(word)
	return stepWords.has(word) || stepWords.has(strings.TrimSuffix(word, "s"))
}

// Model returns a model's name. A local server's is often the path of its file, of
// which the last part stays.
func Model(name string) string {
	if isAbsolute(name) {
		name = name[strings.LastIndexAny(name, `/\`)+1:]
	}
	if hasIdentifierShape(name) { // It may end as a file does: "meta/llama-3.gguf".
		return name
	}
	if strings.Contains(strings.TrimSpace(name), " ") {
		return Name(name)
	}
	return Mark
}

func isAddress(text string) bool {
	return strings.HasPrefix(text, "/") || strings.Contains(text, "://")
}

// URL returns a URL's scheme, host and [Path], or the last alone for a request's target.
func URL(text string) string {
	u, err := url.Parse(text)
	switch {
	case err != nil:
		return Mark
	case u.Scheme != "" && hostName.MatchString(u.Host):
		return u.Scheme + "://" + u.Host + Path(u.Path)
	case u.Scheme == "" && u.Host == "" && strings.HasPrefix(u.Path, "/") && !strings.HasPrefix(u.Path, "//"):
		return Path(u.Path)
	}
	return Mark
}

var hostName = regexp.MustCompile(`^[\w.:\[\]-]+$`)

// maxGivenWords is the length from which even a name that the user gave is a sentence.
const maxGivenWords = 12

// Given returns a name that the user gave to stagebar's own API. They meant it to be
// recorded, so it loses only what they cannot have meant: keys, files, addresses and prose.
func Given(name string) string {
	words := strings.Split(Credentials(name), " ")
	if len(words) > maxGivenWords {
		return Name(name)
	}
	for i, word := range words {
		isRoute := i > 0 && httpMethods.has(words[i-1])
		switch {
		case isRoute && isAddress(word):
			words[i] = URL(word)
		case isAbsolute(word), email.MatchString(word), hasRandomWord(word):
			words[i] = Mark
		}
	}
	return strings.Join(words, " ")
}
