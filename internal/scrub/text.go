package scrub

import (
	"regexp"
	"strings"
)

// redacted stands for what was taken out, as in OpenTelemetry's conventions for URLs.
const redacted = "REDACTED"

const (
	// A value with more words or bytes than this is prose, code or data.
	maxValueWords = 8
	maxValueBytes = 256
	// A name with more words than this is a sentence, such as a task or a query.
	// Its first words still say what sort of span it is.
	maxNameWords  = 12
	keptNameWords = 2
)

// Credentials returns text without the keys, passwords and URL queries in it.
func Credentials(text string) string {
	text = apply(credentialRules, text)
	if strings.Contains(text, "://") {
		text = withoutPathTokens(urlPath, text)
	}
	return text
}

// minKnownKey is the length from which [Without] takes a word for a key. A shorter
// one, such as a team's name, would match by chance.
const minKnownKey = 6

// Without returns a server's message without the keys that were sent to it.
func Without(message string, keys ...string) string {
	for word := range strings.FieldsSeq(strings.Join(keys, " ")) {
		if len(word) >= minKnownKey {
			message = strings.ReplaceAll(message, word, redacted)
		}
	}
	return message
}

// cleanLabel leaves alone what a model or a tool may really be called, such as
// the path of a model's file.
func cleanLabel(text string) string { return shorten(Credentials(text)) }

// Name returns the name of a span without what is private in it.
func Name(name string) string { return shorten(withoutPrivate(name)) }

// cleanValue is for a text of which nothing is known.
func cleanValue(text string) string {
	isData := strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[{")
	if isData || strings.Contains(text, "\n") || strings.Count(text, " ") >= maxValueWords {
		return redacted
	}
	// The length is judged last, since a URL may be long only by its query.
	text = withoutPrivate(text)
	if len(text) > maxValueBytes {
		return redacted
	}
	return text
}

func withoutPrivate(text string) string {
	text = apply(privateRules, Credentials(text))
	if strings.Contains(text, "/") {
		text = withoutPathTokens(requestPath, text)
	}
	if len(text) < minBareToken {
		return text
	}
	return longWord.ReplaceAllStringFunc(text, func(word string) string {
		// A hash or an id in hex has one letter case, and is no key.
		if word != strings.ToLower(word) && word != strings.ToUpper(word) && looksRandom(word) {
			return redacted
		}
		return word
	})
}

func shorten(name string) string {
	if strings.Count(name, " ") < maxNameWords {
		return name
	}
	words := strings.Fields(name)
	if len(words) <= maxNameWords {
		return name
	}
	return strings.Join(words[:keptNameWords], " ") + " ..."
}

// Some services put the key in the path, as Telegram and Slack's webhooks do.
var (
	urlPath     = regexp.MustCompile(`://[^\s/]*/\S+`)
	requestPath = regexp.MustCompile(`^(?:[A-Z]+ )?/\S+`)
)

const (
	// minPathToken is the length from which a part of a path may be a key.
	minPathToken = 12
	// minBareToken is the same for a word that stands anywhere.
	minBareToken = 32
	// A name changes between letters and digits, or to a capital, less often than this.
	randomChanges = 6
)

var (
	longWord = regexp.MustCompile(`[A-Za-z0-9]{32,}`)
	capitals = regexp.MustCompile(`[A-Z]{5}`)
)

func withoutPathTokens(paths *regexp.Regexp, text string) string {
	return paths.ReplaceAllStringFunc(text, func(path string) string {
		parts := strings.Split(path, "/")
		first := 1 // after the method
		if strings.HasPrefix(path, "://") {
			first = 3 // after the host
		}
		for i := first; i < len(parts); i++ {
			if len(parts[i]) >= minPathToken && (looksRandom(parts[i]) || capitals.MatchString(parts[i])) {
				parts[i] = redacted
			}
		}
		return strings.Join(parts, "/")
	})
}

// looksRandom tells "x7Kq2mZ9aB4c" from "claude-3-5-sonnet-v2" and "streamGenerateContent".
func looksRandom(text string) bool {
	changes, before := 0, punctuation
	for _, c := range text {
		now := classOf(c)
		startsWord := before == capital && now == small
		if now != before && now != punctuation && before != punctuation && !startsWord {
			changes++
		}
		before = now
	}
	return changes >= randomChanges
}
