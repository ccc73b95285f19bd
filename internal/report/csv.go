package report

import (
	"io"
	"strconv"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// The first line of each CSV file. Columns are only ever added, at the end.
const (
	GraphHeader     = "stage,ms,bytes"
	OccupancyHeader = "t_s,in_flight"
	PassesHeader    = "pass,stage,ms,bytes"
	FilesHeader     = "path,bytes,packed_bytes,status,reason"
	OwnersHeader    = "stage,owner,process,ms"
	PromptHeader    = "part,name,bytes,sent_bytes"
	TurnsHeader     = "turn,name,start_ms,wall_ms,active_ms,calls,peak," +
		"walk_ms,pack_ms,wire_ms,parse_ms,tool_ms,apply_ms,wait_ms,other_ms,idle_ms," +
		"input_tokens,output_tokens,cached_tokens,cache_write_tokens,reasoning_tokens,trace_id"
	CallsHeader = "name,stage,kind,start_ms,in_flight,queue_ms,first_byte_ms,first_token_ms,total_ms," +
		"bytes_out,bytes_in,input_tokens,output_tokens,status,error,attempt,streamed,model,server,trace_id," +
		"dns_ms,connect_ms,tls_ms,send_ms,stream_ms," +
		"turn,inferred,cached_tokens,cache_write_tokens,reasoning_tokens,longest_gap_ms,server_ms," +
		"prompt_bytes,reused_bytes,prompt_break"
)

// Graph writes pack_graph.csv.
func Graph(w io.Writer, r *analysis.Run) error {
	out := newTable(w, GraphHeader)
	for _, stage := range r.Rows {
		out.text(stage.Name).millis(stage.Time).count(stage.Bytes).endRow()
	}
	return out.close()
}

// Passes writes passes.csv.
func Passes(w io.Writer, r *analysis.Run) error {
	out := newTable(w, PassesHeader)
	for i, pass := range r.Passes {
		for _, stage := range pass {
			out.count(maybe.Of(i + 1)).text(stage.Name).millis(stage.Time).count(stage.Bytes).endRow()
		}
	}
	return out.close()
}

// Occupancy writes occupancy.csv.
func Occupancy(w io.Writer, r *analysis.Run) error {
	out := newTable(w, OccupancyHeader)
	for _, step := range r.Occupancy {
		out.seconds(step.At).count(maybe.Of(step.InFlight)).endRow()
	}
	return out.close()
}

// Files writes files.csv.
func Files(w io.Writer, r *analysis.Run) error {
	out := newTable(w, FilesHeader)
	for _, f := range r.Files {
		out.text(f.Path).count(f.Bytes, maybe.Of(f.PackedBytes)).text(f.Status, f.Reason).endRow()
	}
	return out.close()
}

// Owners writes owners.csv: for each owner a row for each process that ran beside
// it, and one for the rest of its time.
func Owners(w io.Writer, r *analysis.Run) error {
	out := newTable(w, OwnersHeader)
	for _, owner := range r.Owners {
		rest := owner.Time
		for _, process := range owner.Processes {
			out.text(owner.Stage.String(), owner.Name, process.Name).millis(process.Time).endRow()
			rest -= process.Time
		}
		if rest > 0 || len(owner.Processes) == 0 {
			out.text(owner.Stage.String(), owner.Name, "").millis(rest).endRow()
		}
	}
	return out.close()
}

// Turns writes turns.csv.
func Turns(w io.Writer, r *analysis.Run) error {
	out := newTable(w, TurnsHeader)
	for i, turn := range r.Turns {
		tokens := turn.Tokens
		out.count(maybe.Of(i+1)).text(turn.Name).millis(time.Duration(turn.Start-r.Start), turn.Wall(), turn.Active())
		out.count(maybe.Of(turn.Calls), maybe.Of(turn.Peak)).millis(turn.Stages[work.Walk:]...)
		out.count(tokens.Input, tokens.Output, tokens.Cached, tokens.CacheWrite, tokens.Reasoning)
		out.trace(turn.Trace).endRow()
	}
	return out.close()
}

// Prompt writes prompt.csv.
func Prompt(w io.Writer, r *analysis.Run) error {
	out := newTable(w, PromptHeader)
	for _, part := range r.PromptParts() {
		out.text(part.Part, part.Name).count(maybe.Of(part.Bytes), maybe.Of(part.Sent)).endRow()
	}
	return out.close()
}

// Calls writes calls.csv.
func Calls(w io.Writer, r *analysis.Run) error {
	out := newTable(w, CallsHeader)
	for _, c := range r.Calls {
		facts, attempt, streamed := c.Facts(), maybe.Int{}, ""
		if c.Attempt > 0 {
			attempt = maybe.Of(c.Attempt)
		}
		if c.Has(span.Streamed | span.NotStreamed) {
			streamed = strconv.FormatBool(c.Has(span.Streamed))
		}
		var prompt span.Prompt
		if facts.Prompt != nil {
			prompt = *facts.Prompt
		}
		out.text(c.Name, c.Stage.String(), c.Kind.String()).millis(time.Duration(c.Start - r.Start)).count(c.Joined())
		out.nanos(facts.Phases[work.Queue], facts.Until(work.FirstByte), facts.Until(work.FirstToken)).millis(c.Length())
		out.count(facts.BytesOut, facts.BytesIn, facts.InputTokens, facts.OutputTokens)
		out.text(c.Status(), c.ErrorType()).count(attempt).text(streamed, facts.Model, facts.Server).trace(c.Trace)
		out.nanos(facts.Phases[work.DNS : work.Send+1]...).nanos(facts.Phases[work.Stream])
		out.count(maybe.Of(c.Turn + 1)).text(strconv.FormatBool(c.Has(span.Inferred)))
		out.count(facts.CachedTokens, facts.CacheWriteTokens, facts.ReasoningTokens).nanos(facts.LongestGap, facts.ServerTime)
		out.count(prompt.Bytes, prompt.Reused).text(prompt.Break).endRow()
	}
	return out.close()
}
