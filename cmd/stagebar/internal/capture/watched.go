package capture

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/terminal"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
	"github.com/stagebar/stagebar/internal/words"
)

// watchers look at the command from outside, for one pass. Either may be nil.
type watchers struct {
	processes    *processes.Watcher
	stopTerminal func() []terminal.Stretch
}

// watched is what they saw.
type watched struct {
	tree     *processes.Tree
	terminal []terminal.Stretch
}

func (s *Session) startWatchers() (w watchers) {
	// A headless agent may hold its terminal in raw mode just to hear Ctrl-C.
	if !s.config.Preset.Headless {
		w.stopTerminal = terminal.Watch(s.config.Child.stdin)
	}
	if s.config.Processes {
		var err error
		w.processes, err = processes.New()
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

func (w watchers) stop() watched {
	seen := watched{tree: &processes.Tree{}}
	if w.stopTerminal != nil {
		seen.terminal = w.stopTerminal()
	}
	if w.processes != nil {
		seen.tree = w.processes.Stop()
	}
	return seen
}

// spansIn returns the finished spans below the pass's root, or beside it in other traces.
func (p *pass) spansIn(records span.Records) []*span.Span {
	return slices.DeleteFunc(records.Spans(), func(s *span.Span) bool {
		return s.Has(span.Pass|span.Unfinished) || s.Start+s.Slop() < p.start.UnixNano()
	})
}

// addWatched makes spans of what was seen, below the span in ctx. That waits until the pass
// has ended, since only its calls tell the agent from its tools, and those from its helpers.
func (s *Session) addWatched(ctx context.Context, pass *pass, seen watched, spans []*span.Span) {
	add := func(name string, start, end time.Time, attrs ...attribute.KeyValue) {
		_, child := s.tracer().Start(ctx, name, trace.WithTimestamp(pass.clamp(start)), trace.WithAttributes(attrs...))
		child.End(trace.WithTimestamp(pass.clamp(end)))
	}
	for _, stretch := range seen.terminal {
		add(names.SpanTerminal, stretch.Start, stretch.End, names.TerminalKey.Bool(true))
	}
	work := workOf(spans)
	work.Interactive = len(seen.terminal) > 0
	runs := seen.tree.Runs(work)
	for _, run := range runs {
		add(run.Name, run.Start, run.End, processAttributes(run)...)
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

func workOf(spans []*span.Span) (work processes.Work) {
	for _, s := range spans {
		period := processes.Period{Start: time.Unix(0, s.Start), End: time.Unix(0, s.Closes())}
		switch s.Kind {
		case names.ModelCall:
			work.Calls = append(work.Calls, period)
		case names.ToolCall:
			work.Tools = append(work.Tools, period)
		default:
		}
	}
	slices.SortFunc(work.Calls, func(a, b processes.Period) int { return a.Start.Compare(b.Start) })
	return work
}

func processAttributes(run processes.Run) []attribute.KeyValue {
	attrs := []attribute.KeyValue{
		names.ProcessKey.String(run.Name), names.ProcessCPUKey.Float64(float64(run.CPU) / float64(time.Millisecond)),
	}
	if run.Sampled {
		attrs = append(attrs, names.ProcessSampledKey.Bool(true))
	}
	if run.Hook {
		attrs = append(attrs, names.ProcessHookKey.Bool(true))
	}
	if run.Helper {
		attrs = append(attrs, names.ProcessHelperKey.Bool(true))
	}
	return attrs
}
