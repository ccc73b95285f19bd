package modelapi

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/work"
)

// A call needed an earlier result if its arguments hold a word that first appeared there:
//
//	user     fix a.go and b.go
//	result   ... import "util.go" ...       of read(a.go)
//	call     read(b.go)                     needed none of it
//	call     read(util.go)                  needed it

const (
	// mostResults is how many results back a call's arguments are looked for.
	mostResults = 16
	// mostWords is the most that arguments may hold. Longer ones are content, and no address of something to read.
	mostWords = 64
)

// ResultsNotNeeded returns how many of the results just before some others, counting back, held
// nothing that the calls of those others needed. It is 0 where the request does not have the calls.
func ResultsNotNeeded(items []Item, results []*Item) int {
	var needed []string
	for _, result := range results {
		words, ok := result.argumentWords()
		if !ok {
			return 0
		}
		needed = append(needed, words...)
	}
	slices.Sort(needed)
	if needed = slices.Compact(needed); len(needed) > mostWords {
		return 0
	}
	var recent []int // the results before those, the latest first
	for i := len(items) - 1; i >= 0 && len(recent) < mostResults; i-- {
		if items[i].Part == work.PartToolResult && !slices.Contains(results, &items[i]) {
			recent = append(recent, i)
		}
	}
	for _, word := range needed {
		// Most words are in no recent result, which spares a search of the whole prompt.
		if word == "" || !slices.ContainsFunc(recent, func(i int) bool { return items[i].holds(word) }) {
			continue
		}
		first := slices.IndexFunc(items, func(item Item) bool { return item.holds(word) })
		if at := slices.Index(recent, first); at >= 0 {
			recent = recent[:at]
		}
	}
	return len(recent)
}

// argumentWords returns each value in the arguments of a result's call, whole and in its words.
func (i *Item) argumentWords() (words []string, ok bool) {
	arguments := argumentsOf(gjson.ParseBytes(i.call.Raw()))
	if strings.HasPrefix(arguments.Str, "{") {
		arguments = gjson.Parse(arguments.Str)
	}
	for values := []gjson.Result{arguments}; len(values) > 0 && len(words)+len(values) <= mostWords; {
		value := values[0]
		values = values[1:]
		switch value.Type {
		case gjson.JSON:
			for _, inner := range value.ForEach {
				values = append(values, inner)
			}
		case gjson.String, gjson.Number:
			words = append(words, value.String())
			for word := range strings.FieldsFuncSeq(value.String(), endsName) {
				words = append(words, strings.Trim(word, ".-"))
			}
		default: // True, false and null come from no result.
		}
		ok = arguments.Exists() && len(values) == 0 && len(words) <= mostWords
	}
	return words, ok
}

func isInWord(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' || r > '~'
}

// endsName reports whether r cannot be in the name of a file or a symbol.
func endsName(r rune) bool { return !isInWord(r) && r != '.' && r != '-' }

// holds reports whether an item has a word, and not as a part of a longer one.
func (i *Item) holds(word string) bool {
	text := i.Body.Raw()
	for from := 0; ; {
		at := bytes.Index(text[from:], []byte(word))
		if at < 0 {
			return false
		}
		start, end := from+at, from+at+len(word)
		afterEscape := start > 1 && text[start-2] == '\\' // as in \n
		if (start == 0 || afterEscape || !isInWord(rune(text[start-1]))) && (end == len(text) || !isInWord(rune(text[end]))) {
			return true
		}
		from = start + 1
	}
}
