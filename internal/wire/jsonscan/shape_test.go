package jsonscan_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stagebar/stagebar/internal/wire/jsonscan"
)

func TestOnlyTheValuesThatDifferedMayVary(t *testing.T) {
	var shape jsonscan.Shape
	if !shape.Learn([]byte(`{"n":9,"id":"a","text":"b","end":null}`), []byte(`{"n":10,"id":"a","text":"c\"","end":null} and more`)) {
		t.Fatal("no shape was learned")
	}
	if shape.Learn([]byte(`{"one" :1}`), []byte(`{"two" :1}`)) {
		t.Error("a key was taken for a value")
	}
	for text, matches := range map[string]bool{
		`{"n":123,"id":"a","text":"\\","end":null}`:         true,
		`{"n":1,"id":"a","text":"","end":null}`:             true,
		`{"n":1,"id":"z","text":"","end":null}`:             false,
		`{"n":1,"id":"a","text":"","end":"stop"}`:           false,
		`{"n":1,"id":"a","text":null,"end":null}`:           false,
		`{"n":1,"id":"a","text":"","x":"","end":null}`:      false,
		`{"n":1,"id":"a","text":"` + "\n" + `","end":null}`: false,
		`{"n":1,"id":"a","text":"","end":null`:              false,
	} {
		if length := shape.Match([]byte(text)); length > 0 != matches || matches && length != len(text) {
			t.Errorf("%s: matched %d bytes", text, length)
		}
	}
}

func FuzzAShapeTakesAnyValue(f *testing.F) {
	f.Add("a", `\"`, `","b":"`, uint(7))
	f.Fuzz(func(t *testing.T, first, second, third string, n uint) {
		event := func(n uint, text string) []byte {
			quoted, _ := json.Marshal(text)
			return fmt.Appendf(nil, "data: {\"n\":%d,\"text\":%s}\n\n", n, quoted)
		}
		var shape jsonscan.Shape
		shape.Learn([]byte(first), []byte(second))
		shape.Match([]byte(third))
		if !shape.Learn(event(0, "a"+first), event(1, "b"+second)) {
			t.Fatal("no shape was learned")
		}
		if want := event(n, third); shape.Match(append(want, first...)) != len(want) {
			t.Errorf("%s does not match", want)
		}
	})
}
