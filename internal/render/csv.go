package render

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stagebar/stagebar/internal/conv"
	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/result"
	"github.com/stagebar/stagebar/internal/timeline"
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

// writeCSV relies on the writer keeping its first error.
func writeCSV(w io.Writer, header string, rows func(row func(cells ...string))) error {
	out := csv.NewWriter(w)
	_ = out.Write(strings.Split(header, ","))
	rows(func(cells ...string) { _ = out.Write(cells) })
	out.Flush()
	return out.Error()
}

// Graph writes pack_graph.csv.
func Graph(w io.Writer, r *result.Run) error {
	return writeCSV(w, GraphHeader, func(row func(...string)) {
		for _, stage := range r.Rows {
			row(textCell(stage.Name), millis(stage.Time), stage.Bytes.String())
		}
	})
}

// Passes writes passes.csv.
func Passes(w io.Writer, r *result.Run) error {
	return writeCSV(w, PassesHeader, func(row func(...string)) {
		for i, pass := range r.Passes {
			for _, stage := range pass {
				row(strconv.Itoa(i+1), stage.Name, millis(stage.Time), stage.Bytes.String())
			}
		}
	})
}

// Occupancy writes occupancy.csv.
func Occupancy(w io.Writer, r *result.Run) error {
	return writeCSV(w, OccupancyHeader, func(row func(...string)) {
		for _, step := range r.Occupancy {
			row(decimal(step.At, time.Second, 4), strconv.Itoa(step.InFlight))
		}
	})
}

// Files writes files.csv.
func Files(w io.Writer, r *result.Run) error {
	return writeCSV(w, FilesHeader, func(row func(...string)) {
		for _, f := range r.Files {
			row(textCell(f.Path), f.Bytes.String(), strconv.FormatInt(f.PackedBytes, 10), f.Status, textCell(f.Reason))
		}
	})
}

// Calls writes calls.csv.
func Calls(w io.Writer, r *result.Run) error {
	return writeCSV(w, CallsHeader, func(row func(...string)) {
		for _, c := range r.Calls {
			facts, attempt, streamed := c.Facts(), "", ""
			if c.Attempt > 0 {
				attempt = strconv.Itoa(int(c.Attempt))
			}
			if c.Has(timeline.Streamed | timeline.NotStreamed) {
				streamed = strconv.FormatBool(c.Has(timeline.Streamed))
			}
			row(textCell(c.Name), c.Stage.String(), c.Kind.String(), millis(time.Duration(c.Start-r.Start)),
				c.Joined().String(), knownMillis(facts.Phases[conv.Queue]),
				knownMillis(facts.Until(conv.FirstByte)), knownMillis(facts.Until(conv.FirstToken)), millis(c.Length()),
				facts.BytesOut.String(), facts.BytesIn.String(), facts.InputTokens.String(), facts.OutputTokens.String(),
				c.Status(), textCell(c.ErrorType()), attempt, streamed, textCell(facts.Model), textCell(facts.Server),
				c.Trace.String(),
				knownMillis(facts.Phases[conv.DNS]), knownMillis(facts.Phases[conv.Connect]), knownMillis(facts.Phases[conv.TLS]),
				knownMillis(facts.Phases[conv.Send]), knownMillis(facts.Phases[conv.Stream]))
		}
	})
}

func millis(d time.Duration) string { return decimal(d, time.Millisecond, 3) }

func knownMillis(nanoseconds maybe.Int) string {
	if !nanoseconds.Known() {
		return ""
	}
	return millis(time.Duration(nanoseconds.N()))
}

// decimal writes d in a unit, without the rounding errors of a float.
func decimal(d, unit time.Duration, places int) string {
	step := unit
	for range places {
		step /= 10
	}
	d = d.Round(step)
	fraction := strconv.FormatInt(int64((d%unit+unit)/step), 10) // The leading 1 keeps the zeros.
	return strconv.FormatInt(int64(d/unit), 10) + "." + fraction[1:]
}

// textCell keeps a user's text on one line of UTF-8, and from being a formula.
func textCell(text string) string {
	risky := looksLikeFormula(text)
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		quoted := strconv.Quote(text)
		text = quoted[1 : len(quoted)-1]
	}
	if risky {
		return "'" + text
	}
	return text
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
