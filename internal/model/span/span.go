package span

import (
	"encoding/hex"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/tolerance"
	"github.com/stagebar/stagebar/internal/model/work"
)

// TraceID identifies a trace.
type TraceID [16]byte

func (id TraceID) String() string { return hex.EncodeToString(id[:]) }

// Span is the compact record of one span. A run keeps a million of them, so
// what few spans have is in Detail.
type Span struct {
	Trace      TraceID
	ID, Parent uint64 // Parent is 0 for a root
	Start, End int64  // Unix nanoseconds
	Name       string // for a call, without the span's prefix
	Detail     *Detail
	Stage      work.Stage
	Kind       work.Kind
	// Source tells apart the libraries that made a run's spans. It is a hash, with
	// no meaning but that.
	Source uint16
	// Sender does the same for the processes that sent them, and Service for the names that those gave.
	Sender, Service uint16
	Flags           Flags
}

// Closes returns when the span itself ended, which is never before its start.
func (s *Span) Closes() int64 { return max(s.Start, s.End) }

// Slop returns how much later than its recorded start a span may have started.
// JavaScript rounds starts down to the millisecond.
func (s *Span) Slop() int64 {
	if s.Start%tolerance.Rounding == 0 && !s.Has(Measured) {
		return tolerance.Rounding - 1
	}
	return 0
}

// Records are spans in the batches in which they were read.
type Records [][]Span

// Len returns the number of spans.
func (r Records) Len() (count int) {
	for _, batch := range r {
		count += len(batch)
	}
	return count
}

// Spans lists the spans of every batch.
func (r Records) Spans() []*Span {
	spans := make([]*Span, 0, r.Len())
	for _, batch := range r {
		for i := range batch {
			spans = append(spans, &batch[i])
		}
	}
	return spans
}

// Detail holds the figures of a call, and the size of a local stage. Many
// spans share some parts, or all of it. Of the parts, only Prompt can be nil.
type Detail struct {
	Phases *Phases
	*Labels
	*Size
	Prompt *Prompt // nil unless the request was weighed
	work.Usage
	*Counts
}

// NewDetail returns a Detail that holds nothing, and shares no part.
func NewDetail() *Detail {
	return &Detail{Phases: &Phases{}, Labels: &Labels{}, Size: &Size{}, Counts: &Counts{}}
}

// Phases is the length of each phase of a call, in nanoseconds.
type Phases [work.CallPhases]maybe.Int

// Labels are a span's few texts, which many spans have in common.
type Labels struct {
	Model, Server, Error string
	// Command names what a tool call or a hook ran, or what a wait was for.
	Command string
	// Agent is the command of the known coding agent that made a model call, such as "claude".
	// Conversation is then the same for the calls that share one history.
	Agent, Conversation string
	// Project and Version are on the span of a prompt: the repository's folder, and the agent's release.
	Project, Version string
	// SubAgentType is on a sub-agent's span, or on its model calls.
	SubAgentType string
	// Effort is the reasoning effort that was asked for, and MissReason what the server
	// itself gave as the cause of a cache miss.
	Effort, MissReason string
}

// Size is how much a stage has handled.
type Size struct{ Bytes, Files maybe.Int }

// Counts are a call's other figures.
type Counts struct {
	Links
	BytesOut, BytesIn      maybe.Int
	Attempt                maybe.Int
	Slots                  maybe.Int // of the client's limiter
	ToolsAsked             maybe.Int // by the reply
	ResultsNotNeeded       maybe.Int // by the tools that the request answers; see names.ResultsNotNeededKey
	LongestGap, ServerTime maybe.Int // nanoseconds
	Thinking               maybe.Int // nanoseconds
	Waited                 maybe.Int // nanoseconds that were not the call's own, but a person's, a hook's or idle
	CacheLife              maybe.Int // nanoseconds for which the server keeps this prompt
	CPU                    maybe.Int // nanoseconds, of a process
	Cost                   maybe.Int // by the agent's own figure, as package price counts it
	// Number is a logged turn's place in its session, from 1. Skipped are the lines of its log that were not understood.
	Number, Skipped maybe.Int
	// Attempts has when each attempt began, if one span holds several. The phases
	// then count from the last.
	Attempts *[]int64
	// Started has the first model call of each sub-agent that an inferred tool ran, by span id.
	Started *[]uint64
}

// Links tie an inferred tool to the model calls around it, by their span ids.
type Links struct{ AskedBy, AnsweredBy uint64 }

var noDetail = NewDetail()

// Facts returns the span's Detail, or an empty one. It must not be changed.
func (s *Span) Facts() *Detail {
	if s.Detail == nil {
		return noDetail
	}
	return s.Detail
}

// Until returns the time from the call's start to the end of a phase.
func (d *Detail) Until(phase work.Phase) maybe.Int {
	if !d.Phases[phase].Known() {
		return maybe.Int{}
	}
	var total maybe.Int
	for _, length := range d.Phases[:phase+1] {
		total = total.Plus(length)
	}
	return total
}
