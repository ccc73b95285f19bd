package render

import (
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/result"
	"github.com/stagebar/stagebar/internal/span"
)

// The first line of each CSV file.
const (
	GraphHeader     = "stage,ms,bytes"
	OccupancyHeader = "t_s,in_flight"
	PassesHeader    = "pass,stage,ms,bytes"
	FilesHeader     = "path,bytes,packed_bytes,status,reason"
	CallsHeader     = "name,stage,kind,start_ms,in_flight,queue_ms,first_byte_ms,first_token_ms,total_ms," +
		"bytes_out,bytes_in,input_tokens,output_tokens,status,error,attempt,streamed,model,server,trace_id," +
		"dns_ms,connect_ms,tls_ms,send_ms,stream_ms"
)

// Graph writes pack_graph.csv.
func Graph(w io.Writer, r *result.Run) error {
	out := newTable(w, GraphHeader)
	for _, stage := range r.Rows {
		out.text(stage.Name).millis(stage.Time).count(stage.Bytes).endRow()
	}
	return out.Flush()
}

// Passes writes passes.csv.
func Passes(w io.Writer, r *result.Run) error {
	out := newTable(w, PassesHeader)
	for i, pass := range r.Passes {
		for _, stage := range pass {
			out.count(maybe.Of(i + 1)).text(stage.Name).millis(stage.Time).count(stage.Bytes).endRow()
		}
	}
	return out.Flush()
}

// Occupancy writes occupancy.csv.
func Occupancy(w io.Writer, r *result.Run) error {
	out := newTable(w, OccupancyHeader)
	for _, step := range r.Occupancy {
		out.decimal(step.At, time.Second, 100*time.Microsecond).count(maybe.Of(step.InFlight)).endRow()
	}
	return out.Flush()
}

// Files writes files.csv.
func Files(w io.Writer, r *result.Run) error {
	out := newTable(w, FilesHeader)
	for _, f := range r.Files {
		out.text(f.Path).count(f.Bytes).count(maybe.Of(f.PackedBytes)).text(f.Status, f.Reason).endRow()
	}
	return out.Flush()
}

// Calls writes calls.csv.
func Calls(w io.Writer, r *result.Run) error {
	out := newTable(w, CallsHeader)
	for _, c := range r.Calls {
		facts, attempt, streamed := c.Facts(), maybe.Int{}, ""
		if c.Attempt > 0 {
			attempt = maybe.Of(c.Attempt)
		}
		if c.Has(span.Streamed | span.NotStreamed) {
			streamed = strconv.FormatBool(c.Has(span.Streamed))
		}
		out.text(c.Name, c.Stage.String(), c.Kind.String()).millis(time.Duration(c.Start-r.Start)).count(c.Joined()).
			nanos(facts.Phases[names.Queue], facts.Until(names.FirstByte), facts.Until(names.FirstToken)).millis(c.Length()).
			count(facts.BytesOut, facts.BytesIn, facts.InputTokens, facts.OutputTokens).
			text(c.Status(), c.ErrorType()).count(attempt).text(streamed, facts.Model, facts.Server).id(c.Trace).
			nanos(facts.Phases[names.DNS : names.Send+1]...).nanos(facts.Phases[names.Stream]).endRow()
	}
	return out.Flush()
}

// CellText undoes the guard that a text cell gets against becoming a formula.
func CellText(cell string) string {
	if text, guarded := strings.CutPrefix(cell, "'"); guarded && looksLikeFormula(text) {
		return text
	}
	return cell
}

func looksLikeFormula(text string) bool {
	text = strings.TrimLeft(text, "' ")
	return text != "" && strings.IndexByte("=+-@\t\r\n", text[0]) >= 0
}
