package pricefile_test

import (
	"fmt"
	"testing"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/price/pricefile"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestATableAsPeopleSaveIt(t *testing.T) {
	call := price.Call{Model: "m", At: 1.8e18, Usage: work.Usage{InputTokens: maybe.Of(300_000),
		OutputTokens: maybe.Of(0)}}
	for _, text := range []string{
		"model,input,output\nm,2.5,10\n",
		"Our prices\r\n\r\nOutput;Model;Input\r\n10;M;2,5\r\n;;\r\n",
		"model\tinput\toutput\tover_tokens\nm\t$1.00\t$5\t\nm\t$2.50\t$10\t200,000\n",
		"model,input,output,from\nm,9,9,\nm,2.5,10,13 March 2026\nm,7,7,2030/01/01\n",
	} {
		table, err := pricefile.Parse(text)
		testkit.Must(t, err)
		testkit.Equal(t, price.NewList(table).Of(call), price.FromDollars(0.75))
	}
}

func TestAnErrorNamesTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"m,2,10\n":                                  "line 1: it needs a header",
		"model,input,output\nm,1,2\nn,free,2\n":     `line 3: input is "free"`,
		"model,input,output\nm,-1,2\n":              "line 2: input",
		"model,input,output\n\nm,1,2\nm,1,3\n":      `line 4: "m" has a price already`,
		"model,input,output,from\nm,1,2,3/4/2026\n": "line 2: from is \"3/4/2026\": it does not show which is the day",
	} {
		_, err := pricefile.Parse(text)
		testkit.Has(t, fmt.Sprint(err), want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("model,input,output,over_tokens,from\nm,1,2,200000,2026-03-13\n")
	f.Fuzz(func(t *testing.T, text string) {
		if table, err := pricefile.Parse(text); err == nil && price.NewList(table).Of(price.Call{Model: "m"}).Known() {
			t.Error("a call with no tokens has a price")
		}
	})
}
