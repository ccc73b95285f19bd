package codec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/testkit"
)

// Documents and the gaps between them are shorter and longer than one read.
func TestDocumentsOfAnySizeArriveWhole(t *testing.T) {
	const documents = 120
	r := rand.New(rand.NewPCG(1, 2))
	padding := func(unit string) string { return strings.Repeat(unit, r.IntN(1<<r.IntN(20))) }
	var text strings.Builder
	var names []string
	for i := range documents {
		names = append(names, fmt.Sprint("span ", i))
		fmt.Fprintf(&text, `{"resourceSpans":[{"schemaUrl":"%s","scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"%016x",`+
			`"name":%q,"startTimeUnixNano":"%d","endTimeUnixNano":"9999"}]}]}]}%s`+"\n",
			padding(`\"}`), 1, i+1, names[i], i+1, padding(" "))
	}

	traces, err := readJSON(t, text.String())
	testkit.Must(t, err)
	var got []string
	for span := range dialect.Spans(traces) {
		got = append(got, span.Name())
	}
	testkit.Equal(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(names)))

	_, err = readJSON(t, text.String()+"oops")
	testkit.Has(t, fmt.Sprint(err), fmt.Sprintf("line %d: expected a JSON object", documents+1))
}
