package tape

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// A server that refuses a request often quotes it, in any form and cut anywhere. Agents
// read such messages too: "prompt is too long" starts a compaction. So a message loses the
// words that the request has, but for those that servers themselves use.

// serversWords are the words of the messages that agents act on.
var serversWords = setOf(`a after again allowed an and api are at available balance be been beta block budget but by
	can cannot capacity content context could count credit current error exceed exceeded exceeds expected failed field
	fit for found from has have header however image in input invalid is key large later length less
	limit limits long low many max max_tokens maximum message messages model must no not number of on or output
	overloaded per permission please prompt quota rate reached reduce request requested requests required response
	retry s seconds server service signature size support supported than that the thinking this time to token tokens
	too tool tool_result tool_use try type unavailable unsupported usage value was window with you your`)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// ordinaryWord matches a word, a field's name or a count. Any other may be a part of a key.
var ordinaryWord = regexp.MustCompile(`^(?:(?:[A-Z]?[a-z_]+)+|[A-Z]{1,5}|\d{1,8}m?s?)$`)

// codeKeys hold the kind of an error, by which an agent decides whether to retry.
var codeKeys = []string{"type", "code", "status", "reason", "__type", "@type"}

var errorCode = regexp.MustCompile(`^[\w./#:-]{1,80}$`)

// byteRange is the bytes of a body from start to end.
type byteRange struct{ start, end int }

// errorTexts returns the parts of a body in which a server may have quoted the request.
func errorTexts(body []byte, refused bool) (texts []byteRange) {
	if start := bytes.TrimLeft(body, " \t\r\n["); refused && !bytes.HasPrefix(start, []byte("{")) {
		return []byteRange{{0, len(body)}} // It is plain text, or a page.
	}
	for at, document := range documents(body) {
		holders := []gjson.Result{document.Get("error"), document.Get("response.error")}
		if refused || document.Get("type").Str == "error" {
			holders = []gjson.Result{document}
		}
		for _, holder := range holders {
			for text := range stringsIn(holder) {
				texts = append(texts, byteRange{at + text.Index, min(at+text.Index+len(text.Raw), len(body))})
			}
		}
	}
	return texts
}

// stringsIn yields the strings in a value at any depth, but for an error's codes.
func stringsIn(value gjson.Result) iter.Seq[gjson.Result] {
	return func(yield func(gjson.Result) bool) {
		var walk func(key, value gjson.Result) bool
		more := true
		walk = func(key, value gjson.Result) bool {
			isCode := slices.Contains(codeKeys, key.Str) && errorCode.MatchString(value.Str)
			if value.Type == gjson.JSON {
				value.ForEach(walk)
			} else if value.Type == gjson.String && !isCode {
				more = yield(value)
			}
			return more
		}
		walk(gjson.Result{}, value)
	}
}

// withoutQuotes returns the edits that overwrite what texts of body quote from request.
// Each keeps its length, since a binary stream gives that of each event.
func withoutQuotes(body []byte, texts []byteRange, request []byte) (edits []edit) {
	if len(texts) == 0 {
		return nil
	}
	said := wordsSaidIn(request)
	for _, text := range texts {
		within := body[text.start:text.end]
		words := slices.Collect(wordsIn(within))
		// Beyond ASCII, the server may spell a word in another way than the request did.
		isQuoted := func(i int) bool {
			if i < 0 || i == len(words) {
				return false
			}
			word := within[words[i].start:words[i].end]
			return said[string(word)] || bytes.ContainsFunc(word, func(c rune) bool { return c == '\\' || c >= utf8.RuneSelf })
		}
		isServers := func(i int) bool { return serversWords[strings.ToLower(string(within[words[i].start:words[i].end]))] }
		for i, word := range words {
			// A quotation that was cut short ends in a part of a word. A count beside one is the server's.
			letters, ellipsis := within[word.start:word.end], []byte("...")
			atEllipsis := bytes.HasPrefix(within[word.end:], ellipsis) || bytes.HasSuffix(within[:word.start], ellipsis)
			isCount := countDigits(string(letters)) == len(letters)
			followsQuotation := isQuoted(i-1) && !isServers(i-1) && !isCount
			mayBeKey := !ordinaryWord.Match(letters)
			if (isQuoted(i) || atEllipsis || followsQuotation || mayBeKey) && !isServers(i) {
				edits = append(edits, edit{text.start + word.start, text.start + word.end, strings.Repeat("x", len(letters))})
			}
		}
	}
	return edits
}

// wordsSaidIn returns the words of a request's texts. Its fields and its parameters are no
// secret, and an agent may read them from an error to try again with less.
func wordsSaidIn(request []byte) map[string]bool {
	said := map[string]bool{}
	add := func(text []byte) {
		for word := range wordsIn(text) {
			said[string(text[word.start:word.end])] = true
		}
	}
	if !isJSON(request) {
		add(request)
		return said
	}
	for text := range stringsIn(gjson.ParseBytes(request)) {
		add([]byte(text.Raw))
	}
	return said
}

// wordsIn yields the runs of letters and digits in text, which may have JSON's escapes.
func wordsIn(text []byte) iter.Seq[byteRange] {
	return func(yield func(byteRange) bool) {
		start := 0
		for at := 0; at <= len(text); {
			length, isLetter := 1, false
			if at < len(text) {
				length, isLetter = firstCharacter(text[at:])
			}
			if !isLetter {
				if at > start && !yield(byteRange{start, at}) {
					return
				}
				start = at + length
			}
			at += length
		}
	}
}

func firstCharacter(text []byte) (length int, isLetter bool) {
	// A server that quotes with Python's repr, and then writes JSON, doubles each backslash.
	escape := bytes.TrimLeft(text, `\`)
	slashes := len(text) - len(escape)
	switch c := text[0]; {
	case slashes > 0 && len(escape) >= len("u4f60") && escape[0] == 'u':
		return slashes + len("u4f60"), !bytes.HasPrefix(escape, []byte("u00")) || escape[3] >= '8'
	case slashes > 0 && len(escape) > 0 && (slashes%2 == 1 || bytes.ContainsAny(escape[:1], "ntr")):
		return slashes + 1, false
	case slashes > 0:
		return slashes, false
	default:
		return 1, c >= utf8.RuneSelf || c == '_' || '0' <= c && c <= '9' || 'a' <= c|' ' && c|' ' <= 'z'
	}
}
