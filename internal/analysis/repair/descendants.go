package repair

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// WithoutDescendants returns the spans of one pass of a command, without those of the
// programs that its agent ran. These inherit the receiver's address, and a project's tests
// may well trace a model of their own.
//
//	the agent     |-model-|-----tool-----|-model-|
//	its tests                |-|-|-|-|-|
//
// The processes that sent spans are taken in the order in which they began. One belongs to the
// agent if something ties it there: it timed a call that the proxy saw, its spans lie under
// the agent's, or it is a worker of the agent's service. Without a tie, it is such a program if
//
//   - the proxy saw the agent's model calls, and this one's are others;
//   - it has more tools than the model asked for, and none by their names; or
//   - it first shows itself while the agent is at work: in a tool, or after a reply.
func WithoutDescendants(spans []*span.Span) []*span.Span {
	agent, senders := splitBySender(spans)
	unrelated := map[*span.Span]bool{}
	for _, sender := range senders {
		if agent.ran(sender) {
			for _, s := range sender {
				unrelated[s] = true
			}
		} else {
			agent.addOwn(sender)
		}
	}
	if len(unrelated) == 0 {
		return spans
	}
	return slices.DeleteFunc(slices.Clone(spans), func(s *span.Span) bool { return unrelated[s] })
}

// agentSoFar is what the proxy saw, and the senders that have been taken for the agent.
type agentSoFar struct {
	own     [][]*span.Span // by sender
	proxied []*span.Span   // its model calls, by start
	asked   []string       // the tools that their replies asked for
	// inherited is stagebar's own service. A process has that name only from OTEL_SERVICE_NAME,
	// which all below the command inherit.
	inherited    uint16
	firstReplyAt int64 // 0 before any
	lastEnd      int64 // of any of its spans
}

// splitBySender returns what stagebar saw by itself, and the other spans by sender, the
// one that began first at the front.
func splitBySender(spans []*span.Span) (agent agentSoFar, senders [][]*span.Span) {
	var ours uint16 // stagebar's own process
	if at := slices.IndexFunc(spans, func(s *span.Span) bool { return s.Has(span.Command | span.Proxied) }); at >= 0 {
		ours, agent.inherited = spans[at].Sender, spans[at].Service
	}
	bySender, starts := map[uint16][]*span.Span{}, map[uint16]int64{}
	for _, s := range spans {
		switch {
		case s.Has(span.Proxied) && s.Kind == work.ModelCall:
			agent.proxied = append(agent.proxied, s)
			agent.note(s)
		case s.Sender == ours && s.Has(span.Inferred):
			agent.asked = append(agent.asked, s.Name)
		case s.Has(span.Pass | span.Proxied | span.Observation), s.Sender == ours && s.Has(span.ForeignHTTP):
		default:
			bySender[s.Sender] = append(bySender[s.Sender], s)
			starts[s.Sender] = min(cmp.Or(starts[s.Sender], s.Start), s.Start)
		}
	}
	slices.SortFunc(agent.proxied, func(a, b *span.Span) int { return cmp.Compare(a.Start, b.Start) })
	byStart := func(a, b uint16) int { return cmp.Or(cmp.Compare(starts[a], starts[b]), cmp.Compare(a, b)) }
	for _, sender := range slices.SortedFunc(maps.Keys(bySender), byStart) {
		senders = append(senders, bySender[sender])
	}
	return agent, senders
}

// note extends the time in which the agent is known to have been at work.
func (a *agentSoFar) note(s *span.Span) {
	a.lastEnd = max(a.lastEnd, s.Closes())
	if s.Kind == work.ModelCall {
		a.firstReplyAt = min(cmp.Or(a.firstReplyAt, s.Closes()), s.Closes())
	}
}

func (a *agentSoFar) addOwn(sender []*span.Span) {
	a.own = append(a.own, sender)
	for _, s := range sender {
		a.note(s)
	}
}

// ran reports whether the sender is a program that the agent ran.
func (a *agentSoFar) ran(sender []*span.Span) bool {
	service := sender[0].Service
	isWorker := service != a.inherited &&
		slices.ContainsFunc(a.own, func(own []*span.Span) bool { return own[0].Service == service })
	switch {
	case isWorker, slices.ContainsFunc(sender, a.isProxiedCall), a.isParentOf(sender):
		return false
	case len(a.proxied) > 0 && slices.ContainsFunc(sender, func(s *span.Span) bool { return s.Kind == work.ModelCall }):
		return true
	case len(a.own) == 0: // An agent may time only its tools, and leave the model to the proxy.
		return a.hasOtherTools(sender)
	}
	return a.isAtWork(slices.MinFunc(sender, func(a, b *span.Span) int { return cmp.Compare(a.Start, b.Start) }))
}

// hasOtherTools reports whether the sender has more tools than the model asked for, and none by their names.
func (a *agentSoFar) hasOtherTools(sender []*span.Span) bool {
	asked, tools := slices.Compact(slices.Sorted(slices.Values(a.asked))), 0
	for _, s := range sender {
		if s.Kind != work.ToolCall {
			continue
		}
		if tools++; slices.ContainsFunc(asked, func(name string) bool { return sameTool(s.Name, name) }) {
			return false
		}
	}
	return len(asked) > 0 && tools > len(a.asked)
}

// isAtWork reports whether the agent was running a tool, or had had a reply and went on, when s began.
func (a *agentSoFar) isAtWork(s *span.Span) bool {
	if a.firstReplyAt != 0 && s.Start+s.Slop() >= a.firstReplyAt {
		return s.Start < a.lastEnd
	}
	return slices.ContainsFunc(a.own, func(own []*span.Span) bool {
		return slices.ContainsFunc(own, func(tool *span.Span) bool {
			return tool.Kind == work.ToolCall && tool.Start <= s.Start && s.Start < tool.Closes()
		})
	})
}

// isProxiedCall reports whether s is the sender's own span of a model call that the proxy saw.
// It then holds the middle of the request that began next to it.
//
//	s           |-------------|
//	the proxy     |-----+-----|
func (a *agentSoFar) isProxiedCall(s *span.Span) bool {
	if s.Kind != work.ModelCall {
		return false
	}
	next, _ := slices.BinarySearchFunc(a.proxied, s.Start, func(p *span.Span, start int64) int {
		return cmp.Compare(p.Start, start)
	})
	// The one before may be it too: some agents stamp their span once the request has gone.
	return slices.ContainsFunc(a.proxied[max(next-1, 0):min(next+1, len(a.proxied))], func(p *span.Span) bool {
		middle := p.Start + (p.Closes()-p.Start)/2
		return s.Start <= middle && middle <= s.Closes()
	})
}

// isParentOf reports whether any of the sender's spans is a child of the agent's, as an MCP server's is.
func (a *agentSoFar) isParentOf(sender []*span.Span) bool {
	if len(a.own) == 0 {
		return false
	}
	parents := map[uint64]bool{}
	for _, s := range sender {
		parents[s.Parent] = s.Parent != 0
	}
	return slices.ContainsFunc(a.own, func(own []*span.Span) bool {
		return slices.ContainsFunc(own, func(s *span.Span) bool { return parents[s.ID] })
	})
}
