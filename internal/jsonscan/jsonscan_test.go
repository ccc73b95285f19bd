package jsonscan_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/stagebar/stagebar/internal/jsonscan"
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
