package call

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/instrument"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
	"github.com/stagebar/stagebar/internal/wire/prompt"
)

const (
	// maxWaiting is how many tools can wait for their results. Past it the oldest are forgotten.
	maxWaiting = 8192
	// maxResults is how many of a request's last results are paired with tools.
	maxResults = 512
)

// ask is a reply that asked for tools, which no request has answered yet.
type ask struct {
	tools   []modelapi.Tool  // those still waiting
	noted   int              // how many the reply has asked for
	outline prompt.Outline   // of its request
	entry   *prompt.Entry    // nil if that was not weighed
	results []*modelapi.Item // of the tools, in what [asks.take] returns

	provider        trace.TracerProvider
	span            trace.SpanID
	parent          trace.SpanContext
	began           time.Time // its call
	finished, ended time.Time // the model's last word, and the end of its call
}

// asks are the replies that wait for their tools' results, the oldest first.
type asks struct {
	mu      sync.Mutex
	waiting []*ask
	tools   int
}

// note adds the tools that c's reply asks for, or brings a, its earlier note, up to date.
func (s *asks) note(a *ask, c *Call, tools []modelapi.Tool, at time.Time) *ask {
	if a == nil {
		a = &ask{
			outline: c.request.outline, began: c.Start, finished: at,
			provider: c.span.TracerProvider(), span: c.span.SpanContext().SpanID(),
			parent: trace.SpanContextFromContext(c.parent),
		}
		if c.request.weight != nil {
			a.entry = c.request.weight.Entry
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	added := tools[min(a.noted, len(tools)):]
	if len(a.tools) == 0 && len(added) > 0 {
		s.waiting = append(s.waiting, a)
	}
	a.tools, a.noted, a.ended = append(a.tools, added...), len(tools), at
	s.tools += len(added)
	for s.tools > maxWaiting {
		s.tools -= len(s.waiting[0].tools)
		s.waiting[0].tools, s.waiting[0] = nil, nil
		s.waiting = s.waiting[1:]
	}
	return a
}

// hasID reports whether a result carries a tool's id. An agent may put a prefix before it.
func hasID(result *modelapi.Item, tool modelapi.Tool) bool {
	return tool.ID != "" && bytes.HasSuffix(result.CallID, []byte(tool.ID))
}

// answers reports whether a result can be that of a tool. Gemini and Ollama give
// no ids, and their agents may make some up, so there the name must do.
func answers(result *modelapi.Item, tool modelapi.Tool) bool {
	if tool.ID != "" && len(result.CallID) > 0 {
		return hasID(result, tool)
	}
	return result.Name == tool.Name || result.Name == ""
}

const (
	fitByID    = prompt.AllSigns + 1 // An id says more than an outline can.
	perfectFit = fitByID + prompt.AllSigns
)

// fit says how surely a request answers this reply, or 0 if it does not. Ids
// alone do not settle it, since some servers give every call the same one.
func (a *ask) fit(outline prompt.Outline, results []*modelapi.Item) (fit int) {
	for _, result := range results {
		for _, tool := range a.tools {
			if hasID(result, tool) {
				return fitByID + outline.Follows(a.outline)
			}
			if answers(result, tool) {
				fit = outline.Follows(a.outline)
			}
		}
	}
	return fit
}

// take finds the reply that a request's latest results answer, and returns a
// copy of it with only the tools that have a result.
func (s *asks) take(outline prompt.Outline, latest, all []*modelapi.Item) (answered ask) {
	s.mu.Lock()
	defer s.mu.Unlock()
	best, bestFit := -1, 0
	for i, a := range slices.Backward(s.waiting) {
		if fit := a.fit(outline, latest); fit > bestFit {
			best, bestFit = i, fit
		}
		if bestFit == perfectFit {
			break
		}
	}
	if best < 0 {
		return ask{}
	}
	a := s.waiting[best]
	answered, answered.tools = *a, nil
	a.tools = slices.DeleteFunc(a.tools, func(tool modelapi.Tool) bool {
		for i, result := range slices.Backward(all) {
			if result != nil && answers(result, tool) {
				// With previous_response_id, the request lacks the tool's call, and so the result has no name yet.
				result.Name, all[i] = cmp.Or(result.Name, tool.Name), nil
				if tool.Work == (command.Call{}) {
					tool.Work = result.Work()
				}
				if tool.Tasks == nil {
					tool.Tasks = result.Tasks()
				}
				answered.tools, answered.results = append(answered.tools, tool), append(answered.results, result)
				return true
			}
		}
		return false
	})
	s.tools -= len(answered.tools)
	if len(a.tools) == 0 {
		s.waiting = slices.Delete(s.waiting, best, best+1)
	}
	return answered
}

// lastResults returns the last few results among items.
func lastResults(items []modelapi.Item) (results []*modelapi.Item) {
	for i := len(items) - 1; i >= 0 && len(results) < maxResults; i-- {
		if items[i].Part == work.PartToolResult {
			results = append(results, &items[i])
		}
	}
	slices.Reverse(results)
	return results
}

// answerTools records a span for each tool whose result is in c's request, unless the agent has
// timed that tool itself. It returns the history's entry for the call that asked for the tools.
//
//	|-- the call that asks --|           |-- c --|
//	                         |-- tool ---|
func (c *Call) answerTools(latest, all []modelapi.Item) *prompt.Entry {
	if len(latest) == 0 {
		return nil
	}
	// The latest results find the reply. Some agents put each result right after
	// its call, so that reply's other results can be further back.
	a := c.client.asks.take(c.request.outline, lastResults(latest), lastResults(all))
	c.noteIndependence(all, a)
	// An agent may send c before it has read the asking reply to its end. The tools then start
	// at the model's last event, and never after c.
	start := a.ended
	if start.After(c.Start) {
		start = a.finished
	}
	if start.After(c.Start) {
		start = c.Start
	}
	parent := trace.ContextWithSpanContext(context.Background(), a.parent)
	var asked []string
	for _, tool := range a.tools {
		asked = append(asked, nameOf(tool))
	}
	asker := instrument.Ask{Began: a.began, Provider: a.provider, Turn: a.parent.TraceID()}
	untimed := instrument.TimedTools.Untimed(asker, asked)
	if len(untimed) == 0 && len(a.tools) > 0 { // No inferred tool is left to link the two calls.
		c.span.SetAttributes(names.AskedByKey.String(a.span.String()))
	}
	for _, tool := range a.tools {
		at := slices.Index(untimed, nameOf(tool))
		if at < 0 {
			continue
		}
		untimed = slices.Delete(untimed, at, at+1)
		name := cmp.Or(tool.Work.Tool, nameOf(tool))
		attrs := []attribute.KeyValue{
			names.StageKey.String(work.Tool.String()), names.KindKey.String(work.ToolCall.String()),
			names.InferredKey.Bool(true),
			names.AskedByKey.String(a.span.String()), names.AnsweredByKey.String(c.span.SpanContext().SpanID().String()),
		}
		attrs = appendCommand(attrs, tool.Work.Command)
		if started := c.client.prompted.claim(tool.Tasks, a.began, c.Start); len(started) > 0 {
			attrs = append(attrs, names.StartedKey.StringSlice(started))
		}
		if !c.client.OmitGenAI {
			attrs = append(attrs, semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(name))
		}
		_, span := a.provider.Tracer(Scope).Start(parent, names.SpanTool+" "+name,
			trace.WithTimestamp(start), trace.WithAttributes(attrs...))
		span.End(trace.WithTimestamp(c.Start))
	}
	return a.entry
}

// noteIndependence records whether a reply's tools could have been asked for sooner. That never
// holds for one that writes. Only the verdict is kept of their arguments.
func (c *Call) noteIndependence(items []modelapi.Item, a ask) {
	writes := func(tool modelapi.Tool) bool { return work.EffectOfName(tool.Name) == work.Writes }
	if len(a.tools) == 0 || c.client.OmitPrompts || slices.ContainsFunc(a.tools, writes) {
		return
	}
	if count := modelapi.ResultsNotNeeded(items, a.results); count > 0 {
		c.span.SetAttributes(names.ResultsNotNeededKey.Int(count))
	}
}

func appendCommand(attrs []attribute.KeyValue, c command.Command) []attribute.KeyValue {
	if c.Name != "" {
		attrs = append(attrs, names.CommandKey.String(c.Name))
	}
	if c.Polls {
		attrs = append(attrs, names.PollsKey.Bool(true))
	}
	if c.Launches {
		attrs = append(attrs, names.LaunchesKey.Bool(true))
	}
	return attrs
}

// nameOf returns a tool's name. The reader drops a name that looks like a sentence, since
// that could be a part of the reply's text.
func nameOf(tool modelapi.Tool) string { return cmp.Or(tool.Name, "(unnamed)") }
