package agentlog

import (
	"bufio"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/testkit"
)

func (v Value) flatten() []string {
	all := []string{string(v.Raw()), v.Text()}
	for key, member := range v.Members {
		all = append(append(all, string(key.Written())), member.flatten()...)
	}
	for element := range v.Elements {
		all = append(all, element.flatten()...)
	}
	return all
}

func flatten(v gjson.Result) []string {
	all := []string{v.Raw, v.Str}
	for key, member := range v.ForEach {
		if v.IsObject() {
			all = append(all, key.Raw[1:len(key.Raw)-1])
		}
		if v.Type == gjson.JSON {
			all = append(all, flatten(member)...)
		}
	}
	return all
}

func FuzzValuesAgreeWithGJSON(f *testing.F) {
	for _, line := range []string{
		`{}`, ` { "a" : [ 1, [], {"b":"}\"]"} , "\u00e9" ] ,"":null}`, `{"a":[][]}`, `{,:}`, `{"a"}`, `{}}{`, `{[1]:{]}`,
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text, _, _ = strings.Cut(text[:min(len(text), keptText)], "\n")
		line, isWhole, _ := new(lineReader).next(bufio.NewReaderSize(strings.NewReader(text), 16))
		var got []string
		if isWhole {
			got = line.flatten()
		}
		want := gjson.Parse(strings.TrimSpace(text))
		if json.Valid([]byte(text)) && utf8.ValidString(text) && want.IsObject() {
			testkit.Equal(t, got, flatten(want))
		}
	})
}
