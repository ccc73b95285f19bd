package call

import (
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

const (
	// maxPrompted is how many calls are remembered. Past it the oldest is forgotten.
	maxPrompted = 1024
	// promptBlocks is how many of a request's last blocks are searched for its task.
	promptBlocks = 4
)

// prompted are the latest calls that were given something new to do. Where a tool that ran meanwhile
// has that text as an argument, the call was the first of that tool's sub-agent.
//
//	main agent   |--asks--|------ task("find the bug") ------|--answers--|
//	sub-agent              |--"find the bug"--|tool|--model--|
type prompted struct {
	mu    sync.Mutex
	calls []promptedCall
}

type promptedCall struct {
	span  trace.SpanID
	began time.Time
	lines modelapi.Lines
}

// newWords returns the lines of what a user has said at the end of a request.
func newWords(items []modelapi.Item) (lines modelapi.Lines) {
	for i := len(items) - 1; i >= max(len(items)-promptBlocks, 0) && items[i].Part != work.PartAssistant; i-- {
		if items[i].Part == work.PartUser {
			lines = append(lines, items[i].Lines()...)
		}
	}
	return lines
}

func (p *prompted) add(call promptedCall) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = append(p.calls[max(len(p.calls)-maxPrompted+1, 0):], call)
}

// claim returns the ids of the calls that a tool's tasks started, of those that began within a time. Each
// is given out once, so that two tools with the same task get one each, in order.
func (p *prompted) claim(tasks []modelapi.Lines, after, before time.Time) (spans []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, task := range tasks {
		best, bestFit := -1, 0
		for i, call := range p.calls {
			if !call.began.After(after) || !call.began.Before(before) {
				continue
			}
			if fit := task.In(call.lines); fit > bestFit {
				best, bestFit = i, fit
			}
		}
		if best >= 0 {
			spans = append(spans, p.calls[best].span.String())
			p.calls = slices.Delete(p.calls, best, best+1)
		}
	}
	return spans
}
