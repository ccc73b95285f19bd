package capture

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/terminal"
	"github.com/stagebar/stagebar/internal/analysis/repair"
	"github.com/stagebar/stagebar/internal/instrument/clock"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/words"
)

// watchers look at the command from outside, for one pass. Any may be nil.
type watchers struct {
	processes *processes.Watcher
	terminal  *terminal.Watcher
	stops     *stops
	oneTask   bool // see [processes.Work]
}

// watched is what they saw.
type watched struct {
	tree     *processes.Tree
	terminal []terminal.Stretch
	stops    []processes.Period
}

func (s *Session) startWatchers() (w watchers) {
	w.stops, w.oneTask = watchStops(), s.config.Preset.Headless
	if s.config.Child.isAbsent() {
		return w
	}
	// A headless agent may hold its terminal in raw mode just to hear Ctrl-C.
	if !s.config.Preset.Headless {
		w.terminal = terminal.Watch(s.config.Child.stdin)
	}
	if s.config.Processes {
		var err error
		w.processes, err = processes.New(s.config.Traits)
		if err != nil {
			s.evidence.blind = fmt.Sprintf("The command's processes are not seen: %v.", err)
		}
	}
	return w
}

func (w watchers) follow(pid int) {
	if w.processes != nil {
		w.processes.Watch(pid)
	}
}

func (w watchers) stood(from, to time.Time) {
	if w.stops != nil {
		w.stops.add(from, to)
	}
}

func (w watchers) stop() watched {
	seen := watched{tree: &processes.Tree{}}
	seen.terminal, seen.stops = w.terminal.Stop(), w.stops.stop()
	if w.processes != nil {
		seen.tree = w.processes.Stop()
	}
	return seen
}

// soFar returns what they have seen, while they go on. spans are the pass's until now.
func (w watchers) soFar(spans []*span.Span) []observation {
	now := clock.Now()
	stretches := w.terminal.SoFar()
	var runs []processes.Run
	if w.processes != nil {
		runs = w.processes.SoFar(workOf(spans, stretches, w.oneTask))
	}
	return observations(stretches, w.stops.soFar(), runs, now)
}

// spansOf returns the agent's finished spans below the pass's root, or beside it in other traces.
func (s *Session) spansOf(p *pass) []*span.Span {
	spans := slices.DeleteFunc(s.pipeline.Recorder.Records().Spans(), func(s *span.Span) bool {
		return s.Has(span.Pass|span.Unfinished) || s.Start+s.Slop() < p.start.UnixNano()
	})
	return repair.WithoutDescendants(spans)
}

// addWatched makes spans of what was seen, below the span in ctx. That waits until the pass
// has ended, since only its calls tell the agent from its tools, and those from its helpers.
func (s *Session) addWatched(ctx context.Context, pass *pass, seen watched, spans []*span.Span) {
	runs := seen.tree.Runs(workOf(spans, seen.terminal, s.config.Preset.Headless))
	if s.config.Child.isAbsent() { // The proxy itself is the service.
		runs = []processes.Run{{Period: processes.Period{Start: pass.start, End: pass.end}, Listening: true}}
	}
	for _, o := range observations(seen.terminal, seen.stops, runs, pass.end) {
		ctx := recorder.WithSpanID(ctx, pass.provisional.takeID(o))
		_, child := s.tracer().Start(ctx, o.name, trace.WithTimestamp(pass.clamp(o.start)), trace.WithAttributes(o.attrs...))
		child.End(trace.WithTimestamp(pass.clamp(o.end)))
	}
	if seen.tree.Cut {
		s.evidence.blind = fmt.Sprintf("The command's processes were followed for only part of the run; the limit is %s.",
			words.Count(int64(processes.MaxProcesses), "run"))
	}
	s.evidence.searched = s.evidence.searched || searchedLong(runs, spans)
}

func (p *pass) clamp(t time.Time) time.Time {
	if t.Before(p.start) {
		return p.start
	}
	if t.After(p.end) {
		return p.end
	}
	return t
}

func workOf(spans []*span.Span, atTerminal []terminal.Stretch, oneTask bool) (did processes.Work) {
	did.Interactive, did.OneTask = len(atTerminal) > 0, oneTask
	for _, s := range spans {
		period := processes.Period{Start: time.Unix(0, s.Start), End: time.Unix(0, s.Closes())}
		switch s.Kind {
		case work.ModelCall:
			did.Calls = append(did.Calls, period)
		case work.ToolCall:
			did.Tools = append(did.Tools, period)
		default:
		}
	}
	slices.SortFunc(did.Calls, func(a, b processes.Period) int { return a.Start.Compare(b.Start) })
	return did
}
