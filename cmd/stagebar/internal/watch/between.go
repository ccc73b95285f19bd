package watch

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/words"
)

// Under stagebar run, no span is open during a backoff, a hook or an approval. What the agent is doing
// then follows from the last call that ended, and from the processes that run has seen so far.

const (
	// longestBackoff is how long after a failed call the client is taken to be waiting to try again.
	longestBackoff = 2 * time.Minute
	// leastApproval is more than an agent takes to start a command or make an edit, and run takes to say so.
	leastApproval = 2 * time.Second
	phaseApproval = "waiting for you"
)

// observe takes what run has seen of a process or the terminal so far.
func (r *recent) observe(s *span.Span) {
	key := spanKey{s.Trace, s.ID}
	if delete(r.going, key); s.Has(span.Ongoing) && len(r.going) < history {
		r.going[key] = new(*s)
	}
	r.seesProcesses = r.seesProcesses || s.Has(span.Process|span.Helper)
	if s.Has(span.Process) && !s.Has(span.Hook|span.Sampled|span.Indirect) {
		r.lastProcess = max(r.lastProcess, s.Start)
	}
}

// explain adds to the open calls what else goes on, and says what an inferred tool is really doing.
func (r *recent) explain(calls []call, now int64) []call {
	var process *span.Span
	atTerminal := false
	for _, s := range r.going {
		atTerminal = atTerminal || s.Has(span.Terminal)
		switch {
		case s.Has(span.Hook) && s.Has(span.Process):
			calls = append(calls, call{name: s.Name, phase: "hook", age: time.Duration(now - s.Start)})
		case s.Has(span.Process) && !s.Has(span.Indirect) && s.Start >= r.lastAsking.start:
			if process == nil || s.Start < process.Start {
				process = s
			}
		}
	}
	inferred := slices.IndexFunc(calls, func(c call) bool { return c.phase == phaseInferred })
	switch failed := r.lastRequest; {
	case process != nil && inferred >= 0:
		calls[inferred].name += ": " + process.Name
	case process != nil && len(calls) == 0:
		calls = append(calls, call{name: process.Name, phase: "process", age: time.Duration(now - process.Start)})
	case inferred >= 0 && len(calls) == 1 && atTerminal && r.isHeldUp(calls[0]):
		calls[0].phase = phaseApproval
	case len(calls) == 0 && failed != nil && failed.Has(span.Failed) && time.Duration(now-failed.End) < longestBackoff:
		n := tree.NewNode(failed)
		if n.ErrorType() != names.ErrorCanceled {
			phase := work.Backoff.String() + " after " + n.ErrorType()
			calls = append(calls, call{name: n.Callee(), phase: phase, age: time.Duration(max(now-failed.End, 0))})
		}
	}
	return calls
}

// isHeldUp reports whether a tool has had time to begin, and has not.
func (r *recent) isHeldUp(tool call) bool {
	stage := dialect.ToolStage(tool.name)
	isSilentShell := command.IsShellTool(tool.name) && r.seesProcesses && r.lastProcess < r.lastAsking.start
	return stage == work.Wait || tool.age > leastApproval && (isSilentShell || stage == work.Pack || stage == work.Apply)
}

// Line says in a few words what the run is doing.
func (w *Watcher) Line() string {
	calls := w.recent.openCalls(w.now)
	if w.state != running {
		return string(w.state)
	} else if len(calls) == 0 {
		return "no call is open"
	}
	switch c := calls[len(calls)-1]; c.phase {
	case phaseApproval:
		return phaseApproval
	case work.Backoff.String() + " after 429":
		return agentlog.RateLimited + ", " + seconds(c.age)
	default:
		_, process, _ := strings.Cut(c.name, ": ")
		return words.Plain(cmp.Or(process, c.name)) + ", " + seconds(c.age)
	}
}
