package turns

import (
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/repair"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// verdict is what the evidence says of a piece. The zero value says nothing.
type verdict struct {
	follows *piece  // it is part of that one's turn
	wokenBy *launch // the background work of that turn that it reports on
	begins  bool    // it is a new turn
	aside   bool
}

// evidence is the table in the package's doc, with the strongest first.
var evidence = []func(*finder, *piece) verdict{
	(*finder).saysAside,
	(*finder).saysSubAgent,
	(*finder).wakesUp,
	(*finder).isPrompted,
	(*finder).followsRecent,
}

// sequels are its rows that compare a piece with an earlier one.
var sequels = []func(f *finder, p, earlier *piece) bool{
	(*finder).runsInTool,
	(*finder).areToolsOf,
	(*finder).triesAgain,
	(*finder).sendsResultsOf,
	(*finder).continuesConversation,
}

// maxRecent bounds the search for the piece that another continues, in a busy service.
const maxRecent = 256

// joinPrompts returns a piece for each turn, by start.
func (f *finder) joinPrompts(pieces []*piece) []*piece {
	f.joinByLinks(pieces)
	pieces = unmerged(pieces)
	f.listLaunches(pieces)
	var begun, asides []*piece
	for _, p := range pieces {
		switch v := f.judge(p); {
		case v.aside:
			asides = append(asides, p)
		case v.follows != nil:
			if v.wokenBy != nil {
				f.noteWaking(v.follows, p, v.wokenBy.what)
			}
			v.follows.merge(p)
			f.remember(v.follows)
		default:
			begun, f.latest, p.begins = append(begun, p), p, true
			f.remember(p)
		}
	}
	return f.placeAsides(begun, asides)
}

func (f *finder) judge(p *piece) verdict {
	for _, row := range evidence {
		if v := row(f, p); v != (verdict{}) {
			return v
		}
	}
	return verdict{begins: true}
}

// remember makes p the latest of the pieces that another may follow.
func (f *finder) remember(p *piece) {
	if p.prompt != nil {
		f.lastPrompt = p.prompt
	}
	// A span that the program opened itself is taken at its word, unless run has seen more.
	if p.last == nil || p.wrapped && f.root == tree.None {
		return
	}
	f.recent = slices.DeleteFunc(f.recent[max(0, len(f.recent)-maxRecent):], func(r *piece) bool { return r == p })
	f.recent = append(f.recent, p)
}

// saysAside is also true of plain HTTP requests with no span around them, which say nothing of a conversation.
func (f *finder) saysAside(p *piece) verdict {
	if p.last != nil {
		return verdict{}
	}
	n := &f.nodes[p.steps[0]]
	onlyPrepares := n.Name == names.CallHandshake || n.Name == names.CallPrewarm
	return verdict{aside: !p.wrapped || n.Has(span.Aside) || onlyPrepares}
}

func (f *finder) saysSubAgent(p *piece) verdict {
	if p.first == nil || !p.first.Has(span.SubAgent) {
		return verdict{}
	}
	for _, earlier := range slices.Backward(f.recent) {
		if earlier.local > 0 && !f.areOtherRequests(p, earlier) {
			f.launches.add(launch{piece: earlier, what: work.SubAgentWork, ends: p.End})
			return verdict{follows: earlier}
		}
	}
	return verdict{}
}

// isPrompted believes the agent's span, except that one person has one prompt under way at a time.
// Codex has such a span around the call for a title too.
func (f *finder) isPrompted(p *piece) verdict {
	if p.prompt == nil {
		return verdict{}
	}
	other := f.lastPrompt
	isBeside := other != nil && other.Trace == p.prompt.Trace && p.prompt.Start < other.End
	if isBeside && p.models == 1 && p.local == 0 {
		return verdict{aside: true}
	}
	return verdict{begins: true}
}

func (f *finder) followsRecent(p *piece) verdict {
	if p.last == nil {
		return verdict{}
	}
	for _, earlier := range slices.Backward(f.recent) {
		for _, follows := range sequels {
			if follows(f, p, earlier) {
				return verdict{follows: earlier}
			}
		}
	}
	return verdict{}
}

// runsInTool reports whether p lies within one of earlier's tools, as a sub-agent does. In a
// service so may another user's whole turn, and there it takes a trace in common to tell.
//
//	earlier  |model|--------tool--------|model|
//	p                |model|tool|model|
func (f *finder) runsInTool(p, earlier *piece) bool {
	_, stated := f.statedTrace(p)
	_, earlierStated := f.statedTrace(earlier)
	if f.areOtherRequests(p, earlier) || f.isService && (!stated || !earlierStated) {
		return false
	}
	return !p.wrapped && p.End < earlier.End && slices.ContainsFunc(earlier.steps, func(step int32) bool {
		n := &f.nodes[step]
		return n.Kind == work.ToolCall && n.Start <= p.Start && p.End <= n.End
	})
}

// statedTrace returns the trace that a piece's first request named in its traceparent, if it had one.
func (f *finder) statedTrace(p *piece) (trace span.TraceID, stated bool) {
	if p.first == nil || !p.first.Has(span.Proxied) || f.root == tree.None {
		return trace, false
	}
	return p.first.Trace, p.first.Trace != f.nodes[f.root].Trace
}

// areOtherRequests reports whether two pieces have named different traces, and no span of the agent's says more.
func (f *finder) areOtherRequests(a, b *piece) bool {
	traceA, statedA := f.statedTrace(a)
	traceB, statedB := f.statedTrace(b)
	return statedA && statedB && traceA != traceB && !a.wrapped && !b.wrapped
}

// areToolsOf reports whether p has no model call, and is the tools that earlier asked for.
// Gemini CLI runs them in a trace of their own, however long after an approval.
//
//	earlier  |model|
//	p                . . . . |tool|
func (f *finder) areToolsOf(p, earlier *piece) bool {
	asked := earlier.last.Facts().ToolsAsked
	switch {
	case p.models > 0, f.isForgotten(p, earlier) && asked.N() == 0:
		return false
	case asked.N() > 0:
		return true
	case earlier.wrapped: // Its tools would be in its own span.
		return false
	case !p.wrapped:
		return true
	}
	return earlier.last.Kind == work.ModelCall && (!asked.Known() || p.Start < earlier.last.End)
}

func (f *finder) triesAgain(p, earlier *piece) bool {
	return !p.wrapped && p.first != nil && repair.TriesAgain(p.first, earlier.last)
}

// sendsResultsOf reports whether p is the model call that goes on from earlier's tools.
//
//	earlier  |model|tool|
//	p                     |model|
func (f *finder) sendsResultsOf(p, earlier *piece) bool {
	last := earlier.last
	if p.first == nil || !expectsMore(last) || p.Start+p.first.Slop() < last.End {
		return false
	}
	// A turn with its own span may well end with a tool or a stage, such as apply. Then
	// only its last reply can tell that it is not over.
	unfinished := !p.wrapped && !earlier.wrapped || f.endsUnanswered(earlier)
	return unfinished && f.quiet(last.End, p.Start) <= maxQuiet && !f.isForgotten(p, earlier)
}

// endsUnanswered reports whether a piece's last reply is known to have asked for tools.
func (f *finder) endsUnanswered(p *piece) bool {
	var last *tree.Node
	for _, step := range p.steps {
		if n := &f.nodes[step]; n.Kind == work.ModelCall {
			last = later(last, n)
		}
	}
	return last != nil && last.Facts().ToolsAsked.N() > 0
}

// continuesConversation reports whether the agent asked again by itself. It does so around a
// compaction, and where it takes its tools from the reply's plain text. A reply that could have
// asked for a real tool, and did not, was the final answer.
func (f *finder) continuesConversation(p, earlier *piece) bool {
	if p.wrapped || p.first == nil || f.quiet(earlier.End, p.Start) >= leastTyping || f.isForgotten(p, earlier) {
		return false
	}
	if p.first.Has(span.Compaction) || earlier.last.Has(span.Compaction) {
		return true
	}
	prompt := p.first.Facts().Prompt
	if prompt == nil || hasTools(prompt) || earlier.last.Has(span.Failed) {
		return false
	}
	continued := f.bySpanID[prompt.Continues]
	// Where conversations take turns with nothing run in between, they are those of a service's users.
	isAlone := earlier == f.recent[len(f.recent)-1] || f.ranBetween(earlier.End, p.Start)
	return continued != nil && continued.merged() == earlier && isAlone
}

// isForgotten reports whether nothing at all was seen between two pieces for too long to be one turn.
func (f *finder) isForgotten(p, earlier *piece) bool {
	return f.processes.Gaps(interval.Interval{Start: earlier.End, End: p.Start}).Length() > LongestSilence
}

func (f *finder) ranBetween(from, to int64) bool {
	return f.processes.Gaps(interval.Interval{Start: from, End: to}).Length() < to-from
}

func hasTools(prompt *span.Prompt) bool {
	for part := range prompt.AllParts {
		if part.Part == work.PartTools {
			return true
		}
	}
	return false
}
