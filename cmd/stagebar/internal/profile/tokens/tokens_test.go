package tokens_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/profile/tokens"
	"github.com/stagebar/stagebar/internal/testkit"
)

func FuzzCuttingChangesNoCount(f *testing.F) {
	parts := []string{
		"a", "Word", "it's", "'", " ", "  ", "\t", "\n", "\r\n", "/", "//", "1", "2345", ".", "(", "_",
		"é", "字", "\u00a0", "\u0301", "\f",
	}
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		var text strings.Builder
		for range 60 {
			text.WriteString(parts[r.IntN(len(parts))])
		}
		f.Add(text.String())
	}
	whole, counter := codec.NewO200kBase(), tokens.NewCounter()
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text[:min(len(text), 1000)], "")
		want, err := whole.Count(text)
		testkit.Must(t, err)
		if got, err := counter.Count(text); err != nil || got != want {
			t.Errorf("%q has %d tokens, but %d were counted: %v", text, want, got, err)
		}
	})
}
