package instrument

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"
)

// TimedTools remembers the tool calls that the agent has timed itself, so that the transport
// infers no second span for them. It is global, since a tool's span has no link to a transport.
var TimedTools timedTools

// mostTimed is how many are remembered, in a service where thousands run at once.
const mostTimed = 4096

type timedTools struct {
	mu     sync.Mutex
	recent [mostTimed]timedTool // a ring
	count  int
}

type timedTool struct {
	name     string
	began    time.Time
	provider trace.TracerProvider // nil once it is claimed
	turn     trace.TraceID        // zero if it has no parent, and so may be of any turn
}

// Note takes the span of a tool that has just begun, and its parent.
func (t *timedTools) Note(name string, span trace.Span, parent trace.SpanContext) {
	provider := span.TracerProvider()
	if !span.IsRecording() || !reflect.ValueOf(provider).Comparable() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recent[t.count%mostTimed] = timedTool{name, time.Now(), provider, parent.TraceID()}
	t.count++
}

// Ask is a model call whose reply asked for tools.
type Ask struct {
	Began    time.Time
	Provider trace.TracerProvider
	Turn     trace.TraceID
}

// Untimed returns those of the tools that the agent has not timed. Any span that began after the
// asking call did can be a tool's, since agents start tools while the reply still streams.
func (t *timedTools) Untimed(ask Ask, tools []string) []string {
	if len(tools) == 0 {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var timed []*timedTool
	for i := t.count - 1; i >= max(t.count-mostTimed, 0) && !t.recent[i%mostTimed].began.Before(ask.Began); i-- {
		tool := &t.recent[i%mostTimed]
		if tool.provider == ask.Provider && (tool.turn == ask.Turn || !tool.turn.IsValid() || !ask.Turn.IsValid()) {
			timed = append(timed, tool)
		}
	}
	// Match by name first. The spans that are left stand for any tool, since the agent may
	// call one by another name than the model does.
	for _, byName := range []bool{true, false} {
		tools = slices.DeleteFunc(tools, func(name string) bool {
			at := slices.IndexFunc(timed, func(tool *timedTool) bool {
				return tool.provider != nil && (!byName || strings.HasSuffix(tool.name, name))
			})
			if at >= 0 {
				timed[at].provider = nil
			}
			return at >= 0
		})
	}
	return tools
}
