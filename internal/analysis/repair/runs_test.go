package repair_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

// run is the spans of one input.
type run struct {
	name  string
	spans []*span.Span
}

// notStrictOTLP are the files that only the command's own decoders read.
var notStrictOTLP = []string{"monocle.json", "negative-dropped.json"}

// realRuns reads the OTLP traces in the command's testdata.
func realRuns(t *testing.T) (runs []run) {
	dir := filepath.Join(testkit.Root(), "cmd", "stagebar", "testdata")
	for _, pattern := range []string{"faults/*.json", "traces/*.otlp.json", "format*/*.jsonl"} {
		files, _ := filepath.Glob(filepath.Join(dir, pattern))
		if len(files) == 0 {
			t.Fatalf("%s has no %s", dir, pattern)
		}
		for _, file := range files {
			if slices.Contains(notStrictOTLP, filepath.Base(file)) {
				continue
			}
			requests := []string{testkit.Read(t, file)}
			if filepath.Ext(file) == ".jsonl" {
				requests = slices.Collect(strings.Lines(requests[0]))
			}
			var records span.Records
			for _, request := range requests {
				traces, err := (&ptrace.JSONUnmarshaler{}).UnmarshalTraces([]byte(request))
				if err != nil {
					t.Fatalf("%s: %v", file, err)
				}
				records = append(records, dialect.Read(traces).Spans)
			}
			if records.Len() == 0 {
				t.Fatalf("%s has no spans", file)
			}
			runs = append(runs, run{file, records.Spans()})
		}
	}
	return runs
}

func drawnRuns() (runs []run) {
	for name, c := range drawnCases {
		s := &testkit.Sketch{}
		c.draw(s, s.Trace().Child("turn", 0, 6000))
		runs = append(runs, run{name, s.Spans})
	}
	return runs
}

// brokenRuns makes trees that no producer would: with loops of parents, missing parents and
// ends, ends before starts, links to anything, and any dialect's flags on any span.
func brokenRuns(count uint64) (runs []run) {
	for seed := range count {
		r, s := rand.New(rand.NewPCG(seed, 1)), &testkit.Sketch{}
		size := 1 + r.Uint64N(30)
		anyID := func() uint64 { return r.Uint64N(size + 3) }
		for range size {
			start := r.Int64N(40) * 100
			d := s.Trace().Child(fmt.Sprint("name", r.IntN(2)), start, start+(r.Int64N(30)-2)*100).From(uint16(r.IntN(2)))
			d.Trace, d.Parent = span.TraceID{byte(r.IntN(4) / 3)}, anyID()
			d.Kind, d.Flags = work.Kind(r.IntN(4)), span.Flags(r.Uint32()&r.Uint32())
			if r.IntN(4) > 0 {
				d.Flags &^= span.Observation
			}
			switch {
			case d.Kind.IsRequest():
				d.In(work.Wire).Tokens(r.IntN(2), 1)
			case d.Kind == work.ToolCall:
				d.In(work.Tool).Detail.Links = span.Links{AskedBy: anyID() / 4, AnsweredBy: anyID() / 16}
			case r.IntN(3) == 0:
				d.In(work.Wait)
			}
			switch r.IntN(12) {
			case 0:
				d.End = 0
			case 1:
				d.Detail.Attempts = &[]int64{d.Start, d.Start + r.Int64N(2000)*ms}
			}
		}
		runs = append(runs, run{fmt.Sprint("seed ", seed), s.Spans})
	}
	return runs
}

// randomAgents makes runs of one to three users at once, whose calls are each described
// by a random choice of producers.
func randomAgents(count uint64) (runs []run) {
	for seed := range count {
		r, s := rand.New(rand.NewPCG(seed, 2)), &testkit.Sketch{}
		a := agent{Rand: r, framework: r.IntN(2) == 0, sharesContext: r.IntN(2) == 0, timesTools: r.IntN(3) > 0}
		if r.IntN(2) == 0 {
			a.proxy = new(s.Command(1_000_000))
		}
		for range 1 + r.IntN(3) {
			start := r.Int64N(3000)
			turn := s.Trace().Child("turn", start, start).With(span.Agent)
			endAt(turn, a.loop(turn, start, 0))
		}
		runs = append(runs, run{fmt.Sprint("agent ", seed), s.Spans})
	}
	return runs
}

// agent draws a loop of model calls and tools. Its methods return when what they drew ends.
type agent struct {
	*rand.Rand
	framework     bool // has a span around those of the SDK
	sharesContext bool // so that the SDK's spans are the framework's children
	timesTools    bool
	proxy         *testkit.Drawn // the root of the command, if there is one
}

func endAt(d testkit.Drawn, at int64) { d.End = testkit.Origin + at*ms }

func (a agent) loop(parent testkit.Drawn, at int64, depth int) int64 {
	at, asker := a.model(parent, at+1)
	for range a.IntN(4) {
		names := []string{"Bash", "Read", "Task"}[:1+a.IntN(3)]
		for _, name := range names {
			at = a.tool(parent, name, at+5, depth)
		}
		var answerer testkit.Drawn
		at, answerer = a.model(parent, at+5)
		if a.proxy != nil {
			for _, name := range names {
				a.proxy.Inferred(name, asker, answerer)
			}
		}
		asker = answerer
	}
	return at + 1
}

// model also returns the proxy's span of the last attempt.
func (a agent) model(parent testkit.Drawn, start int64) (end int64, proxied testkit.Drawn) {
	tokens, starts := a.IntN(100_000), []int64{start}
	if a.IntN(5) == 0 {
		starts = append(starts, start+600)
	}
	end = starts[len(starts)-1] + 300 + a.Int64N(2000)
	if a.framework {
		whole := parent.Model("m", start, end).Tokens(tokens, 5).From(1)
		if a.sharesContext {
			parent = whole
		}
	}
	oneSpan := !a.framework && a.proxy == nil && len(starts) > 1
	if oneSpan {
		call := parent.Model("m", start, end).Tokens(tokens, 5).From(2)
		call.Detail.Attempts = &[]int64{call.Start, call.Start + 600*ms}
		return end, proxied
	}
	for i, from := range starts {
		to, flags := end, span.Flags(0)
		if i < len(starts)-1 {
			to, flags = from+100, span.Failed
		}
		if sdk := parent.Model("m", from+1, to-1).With(flags).From(2); flags == 0 {
			sdk.Tokens(tokens, 5)
		}
		if a.proxy != nil {
			proxied = a.proxy.Proxied("m", from+2, to-2, 1).With(flags)
		}
	}
	return end, proxied
}

func (a agent) tool(parent testkit.Drawn, name string, start int64, depth int) (end int64) {
	end = start + 20 + a.Int64N(1000)
	inside := parent
	if a.timesTools {
		inside = parent.Tool(name, start, end).From(1)
	}
	switch {
	case name == "Task" && depth == 0:
		// Some frameworks put a sub-agent beside its tool.
		sub := []testkit.Drawn{parent, inside}[a.IntN(2)].Child("sub-agent", start+1, start+1).With(span.Agent)
		end = a.loop(sub, start+1, depth+1) + 1
		endAt(sub, end-1)
		if a.timesTools {
			endAt(inside, end)
		}
	case !a.timesTools:
	case a.IntN(3) == 0:
		inside.Child("approval", start, start+(end-start)/2).In(work.Wait)
	case a.IntN(2) == 0:
		inside.Tool(name, start+2, end-2).From(3) // the MCP server's span
	}
	return end
}
