package testkit

import (
	"time"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Origin is when a sketched run starts. It is off the millisecond, as Go's times are.
const Origin = 1_700_000_000_000_000_123

// Sketch makes the records of a run by hand. Its times are milliseconds from [Origin].
type Sketch struct{ Spans []*span.Span }

// Drawn is one span of a sketch, which its methods change or give children.
type Drawn struct {
	*span.Span
	sketch *Sketch
}

// Trace returns the place for the roots of a new trace.
func (s *Sketch) Trace() Drawn {
	count := len(s.Spans)
	return Drawn{&span.Span{Trace: span.TraceID{1, byte(count >> 8), byte(count)}}, s}
}

// Command adds the root span of stagebar run.
func (s *Sketch) Command(end int64) Drawn {
	root := s.Trace().Child("run agent", 0, end).With(span.Command)
	root.Flags |= span.Pass
	return root
}

// Child adds a span in no stage.
func (d Drawn) Child(name string, start, end int64) Drawn {
	const ms = int64(time.Millisecond)
	child := &span.Span{
		Trace: d.Trace, ID: uint64(len(d.sketch.Spans) + 1), Parent: d.ID, Name: name,
		Start: Origin + start*ms, End: Origin + end*ms, Detail: span.NewDetail(),
	}
	d.sketch.Spans = append(d.sketch.Spans, child)
	return Drawn{child, d.sketch}
}

// Model adds a call to a model.
func (d Drawn) Model(model string, start, end int64) Drawn {
	call := d.Child("chat", start, end)
	call.Stage, call.Kind, call.Detail.Model = work.Wire, work.ModelCall, model
	return call
}

// Proxied adds a model call that the proxy saw, whose reply asked for that many tools.
func (d Drawn) Proxied(model string, start, end int64, tools int) Drawn {
	call := d.Model(model, start, end).With(span.Measured | span.Proxied)
	call.Name, call.Source, call.Detail.ToolsAsked = "", 99, maybe.Of(tools)
	return call
}

// Tool adds a tool call.
func (d Drawn) Tool(name string, start, end int64) Drawn {
	call := d.Child(name, start, end)
	call.Stage, call.Kind = work.Tool, work.ToolCall
	return call
}

// Inferred adds the tool that one call asked for and another answered.
func (d Drawn) Inferred(name string, asker, answerer Drawn) Drawn {
	tool := d.Tool(name, 0, 0).With(span.Inferred | span.Measured)
	tool.Start, tool.End = asker.End, answerer.Start
	tool.Detail.Links = span.Links{AskedBy: asker.ID, AnsweredBy: answerer.ID}
	return tool
}

// With sets flags.
func (d Drawn) With(flags span.Flags) Drawn {
	d.Flags |= flags
	return d
}

// In sets the stage.
func (d Drawn) In(stage work.Stage) Drawn {
	d.Stage = stage
	return d
}

// From says which library made the span.
func (d Drawn) From(source uint16) Drawn {
	d.Source = source
	return d
}

// SentBy says which program sent the span.
func (d Drawn) SentBy(service uint16) Drawn {
	d.Sender, d.Service = service, service
	return d
}

// Tokens sets a model call's usage.
func (d Drawn) Tokens(input, output int) Drawn {
	d.Detail.InputTokens, d.Detail.OutputTokens = maybe.Of(input), maybe.Of(output)
	return d
}
