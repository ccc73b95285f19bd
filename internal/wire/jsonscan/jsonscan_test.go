package jsonscan_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/wire/jsonscan"
)

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	f.Add(`a\"}{`, `gpt-5`, uint8(1))
	f.Add(`\\\\"model":"x"`, `model`, uint8(3))
	f.Fuzz(func(t *testing.T, prompt, model string, step uint8) {
		document, _ := json.Marshal(map[string]any{
			"a": []any{map[string]string{"model": prompt}, "model"}, "b": "model", "c": prompt, "model": model, "z": prompt,
		})
		scanner, field, taken := jsonscan.Scanner{}, jsonscan.Field{Name: "model"}, 0
		for piece := range slices.Chunk(append(bytes.Clone(document), `{"next":1}`...), int(step)+1) {
			field.Scan(piece)
			n, ended := scanner.Scan(piece)
			if taken += n; ended {
				break
			}
		}
		if taken != len(document) {
			t.Errorf("took %d bytes of %s", taken, document)
		}
		quoted, _ := json.Marshal(model)
		if want := string(quoted[1 : len(quoted)-1]); len(want) < 128 && field.Value() != want {
			t.Errorf("found %q in %s", field.Value(), document)
		}
	})
}

// rebuild writes a value again from what the index says of its parts.
func rebuild(v jsonscan.Value) string {
	var parts []string
	switch {
	case v.IsObject():
		for key, value := range v.Members() {
			parts = append(parts, `"`+string(key.Text())+`":`+rebuild(value))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case v.IsArray():
		for element := range v.Each() {
			parts = append(parts, rebuild(element))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	return string(v.Raw())
}

func FuzzIndexAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -2e3, null, {}], "b\\\\": "\"}", "": {"c": true}}`, `[[],[[]]]`, `{"a"}`, `{[]:1}`, `]`, `"a`, `{"a":"b\`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var index jsonscan.Index
		got := rebuild(index.Parse(data))
		var want bytes.Buffer
		isContainer := json.Compact(&want, data) == nil && bytes.ContainsAny(want.Bytes()[:1], "{[")
		if !isContainer || jsonscan.Depth(data) > jsonscan.MaxDepth {
			return
		}
		if got != want.String() {
			t.Errorf("got %s of %s", got, data)
		}
		if index.Parse(want.Bytes()[:want.Len()-1]).Exists() {
			t.Errorf("%s is whole without its last byte", &want)
		}
	})
}

func TestPastALimitTheDocumentIsAbsent(t *testing.T) {
	var index jsonscan.Index
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for document, want := range map[string]bool{
		nested(jsonscan.MaxDepth): true, nested(jsonscan.MaxDepth + 1): false,
		"[" + strings.Repeat("0,", jsonscan.MaxValues/2) + "0]": true,
		"[" + strings.Repeat("0,", jsonscan.MaxValues) + "0]":   false,
	} {
		if index.Parse([]byte(document)).Exists() != want {
			t.Errorf("a document of %d bytes: want %v", len(document), want)
		}
	}
}
