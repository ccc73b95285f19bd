package runfolder

import (
	"cmp"
	"iter"
	"strconv"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
)

// Calls has a row for each call.
var Calls = newTable(Table{File: layout.FileCalls, knownBy: 5}, callRows,
	withFigures(func(c *callRow) work.Usage { return c.Facts().Usage }, []column[*callRow]{
		{"name", func(c *callRow) string { return text(c.Name) }},
		{"stage", func(c *callRow) string { return c.Stage.String() }},
		{"kind", func(c *callRow) string { return c.Kind.String() }},
		{"start_ms", func(c *callRow) string { return millis(c.start) }},
		{"in_flight", func(c *callRow) string { return c.Joined().String() }},
		lengthOf(work.Queue),
		timeUntil(work.FirstByte),
		timeUntil(work.FirstToken),
		{"total_ms", func(c *callRow) string { return millis(c.Length()) }},
		{"bytes_out", func(c *callRow) string { return c.Facts().BytesOut.String() }},
		{"bytes_in", func(c *callRow) string { return c.Facts().BytesIn.String() }},
		{name: "input_tokens"},
		{name: "output_tokens"},
		{"status", func(c *callRow) string { return c.Status() }},
		{"error", func(c *callRow) string { return text(c.ErrorType()) }},
		{"attempt", func(c *callRow) string { return positive(c.Attempt) }},
		{"streamed", (*callRow).streamed},
		{"model", func(c *callRow) string { return text(c.Facts().Model) }},
		{"server", func(c *callRow) string { return text(c.Facts().Server) }},
		{"trace_id", func(c *callRow) string { return c.Trace.String() }},
		lengthOf(work.DNS),
		lengthOf(work.Connect),
		lengthOf(work.TLS),
		lengthOf(work.Send),
		lengthOf(work.Stream),
		{"turn", func(c *callRow) string { return number(c.Turn + 1) }},
		{"inferred", func(c *callRow) string { return strconv.FormatBool(c.Has(span.Inferred)) }},
		{name: "cached_tokens"},
		{name: "cache_write_tokens"},
		{name: "reasoning_tokens"},
		{"longest_gap_ms", func(c *callRow) string { return knownMillis(c.Facts().LongestGap) }},
		{"server_ms", func(c *callRow) string { return knownMillis(c.Facts().ServerTime) }},
		{"prompt_bytes", func(c *callRow) string { return c.prompt.Bytes.String() }},
		{"reused_bytes", func(c *callRow) string { return c.prompt.Reused.String() }},
		{"prompt_break", func(c *callRow) string { return text(c.prompt.Break) }},
		{"process", func(c *callRow) string { return text(c.Facts().Command) }},
		{"cost_usd", func(c *callRow) string { return dollars(c.Cost) }},
	}))

type callRow struct {
	timeline.Call
	start  time.Duration // from the run's
	prompt *span.Prompt  // empty if it was not weighed
}

func callRows(r *analysis.Run) iter.Seq[*callRow] {
	return func(yield func(*callRow) bool) {
		row, unweighed := &callRow{}, &span.Prompt{}
		for _, c := range r.Calls {
			*row = callRow{c, time.Duration(c.Start - r.Start), cmp.Or(c.Facts().Prompt, unweighed)}
			if !yield(row) {
				return
			}
		}
	}
}

func (c *callRow) streamed() string {
	if !c.Has(span.Streamed | span.NotStreamed) {
		return ""
	}
	return strconv.FormatBool(c.Has(span.Streamed))
}

func lengthOf(phase work.Phase) column[*callRow] {
	return column[*callRow]{phase.String() + "_ms", func(c *callRow) string {
		return knownMillis(c.Facts().Phases[phase])
	}}
}

// timeUntil counts from the call's start to the end of the phase.
func timeUntil(phase work.Phase) column[*callRow] {
	return column[*callRow]{phase.String() + "_ms", func(c *callRow) string { return knownMillis(c.Facts().Until(phase)) }}
}
