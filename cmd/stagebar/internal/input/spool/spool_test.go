package spool_test

import (
	"fmt"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/spool"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/testkit"
)

// copyOf makes one copy of a span that starts at 10.
func copyOf(id byte, end pcommon.Timestamp, unfinished bool) ptrace.Traces {
	traces := ptrace.NewTraces()
	otlp := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	otlp.SetSpanID(pcommon.SpanID{7: id})
	otlp.SetStartTimestamp(10)
	otlp.SetEndTimestamp(end)
	if unfinished {
		otlp.Attributes().PutBool(string(names.UnfinishedKey), true)
	}
	return traces
}

func TestEachChosenSpanComesOutOnceAsItWasChosen(t *testing.T) {
	s, err := spool.New()
	testkit.Must(t, err)
	var records span.Records
	for _, traces := range []ptrace.Traces{
		copyOf(1, 20, true), copyOf(1, 30, false), copyOf(1, 30, false),
		copyOf(2, 20, true), copyOf(2, 25, true),
		copyOf(3, 90, false),
		copyOf(4, 20, false),
	} {
		records = append(records, dialect.Read(traces).Spans)
		testkit.Must(t, s.Add(traces))
	}
	chosen := span.Distinct(records.Spans())[:3]
	chosen[2].End = 40 // as when a turn is cut out of a longer span

	var got []string
	testkit.Must(t, s.Replay(t.Context(), chosen, func(traces ptrace.Traces) error {
		for _, r := range dialect.Read(traces).Spans {
			got = append(got, fmt.Sprint(r.ID, r.End, r.Has(span.Unfinished)))
		}
		return nil
	}))
	testkit.Equal(t, got, []string{"1 30 false", "2 25 true", "3 40 false"})
	testkit.Must(t, s.Close())
}
