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
// An agent calls a model before it runs anything, and goes on afterwards. So a service is
// such a program if it first shows itself in between, unless something ties it to the agent:
// its spans lie under the agent's, or describe what the proxy saw.
func WithoutDescendants(spans []*span.Span) []*span.Span {
	agent, services := splitByService(spans)
	unrelated := map[*span.Span]bool{}
	for _, service := range services {
		if agent.ran(service) {
			for _, s := range service {
				unrelated[s] = true
			}
		} else {
			agent.addOwn(service)
		}
	}
	if len(unrelated) == 0 {
		return spans
	}
	return slices.DeleteFunc(slices.Clone(spans), func(s *span.Span) bool { return unrelated[s] })
}

// agentSoFar is what the proxy saw, and the services that have been taken for the agent.
type agentSoFar struct {
	own          [][]*span.Span
	proxied      []*span.Span // its model calls, by start
	firstReplyAt int64        // 0 before any
	lastEnd      int64
}

// splitByService returns what stagebar saw by itself, and the other spans by service, the
// one that began first at the front.
func splitByService(spans []*span.Span) (agent agentSoFar, services [][]*span.Span) {
	var ours uint16
	if at := slices.IndexFunc(spans, func(s *span.Span) bool { return s.Has(span.Command | span.Proxied) }); at >= 0 {
		ours = spans[at].Service
	}
	byService, starts := map[uint16][]*span.Span{}, map[uint16]int64{}
	for _, s := range spans {
		switch {
		case s.Has(span.Proxied) && s.Kind == work.ModelCall:
			agent.proxied = append(agent.proxied, s)
			agent.note(s)
		// OTEL_SERVICE_NAME gives stagebar and its command one name, so that alone does not tell.
		case s.Has(span.Pass | span.Proxied | span.Observation), s.Service == ours && s.Has(span.Inferred|span.ForeignHTTP):
		default:
			byService[s.Service] = append(byService[s.Service], s)
			starts[s.Service] = min(cmp.Or(starts[s.Service], s.Start), s.Start)
		}
	}
	slices.SortFunc(agent.proxied, func(a, b *span.Span) int { return cmp.Compare(a.Start, b.Start) })
	byStart := func(a, b uint16) int { return cmp.Or(cmp.Compare(starts[a], starts[b]), cmp.Compare(a, b)) }
	for _, service := range slices.SortedFunc(maps.Keys(byService), byStart) {
		services = append(services, byService[service])
	}
	return agent, services
}

func (a *agentSoFar) note(s *span.Span) {
	a.lastEnd = max(a.lastEnd, s.Closes())
	if s.Kind == work.ModelCall {
		a.firstReplyAt = min(cmp.Or(a.firstReplyAt, s.Closes()), s.Closes())
	}
}

func (a *agentSoFar) addOwn(service []*span.Span) {
	a.own = append(a.own, service)
	for _, s := range service {
		a.note(s)
	}
}

// ran reports whether the service is a program that the agent ran.
func (a *agentSoFar) ran(service []*span.Span) bool {
	first := slices.MinFunc(service, func(a, b *span.Span) int { return cmp.Compare(a.Start, b.Start) })
	switch {
	case a.firstReplyAt == 0 || first.Start+first.Slop() < a.firstReplyAt || first.Start >= a.lastEnd:
		return false
	case slices.ContainsFunc(service, a.isProxiedCall):
		return false
	case len(a.own) == 0: // An agent may time only its tools, and leave the model to the proxy.
		return slices.ContainsFunc(service, func(s *span.Span) bool { return s.Kind == work.ModelCall })
	}
	return !a.isParentOf(service)
}

// isProxiedCall reports whether s is a model call that holds the middle of one that the proxy saw begin with it.
func (a *agentSoFar) isProxiedCall(s *span.Span) bool {
	if s.Kind != work.ModelCall {
		return false
	}
	next, _ := slices.BinarySearchFunc(a.proxied, s.Start, func(p *span.Span, start int64) int { return cmp.Compare(p.Start, start) })
	// The one before may be it too: some agents stamp their span once the request has gone.
	return slices.ContainsFunc(a.proxied[max(next-1, 0):min(next+1, len(a.proxied))], func(p *span.Span) bool {
		middle := p.Start + (p.Closes()-p.Start)/2
		return s.Start <= middle && middle <= s.Closes()
	})
}

func (a *agentSoFar) isParentOf(service []*span.Span) bool {
	parents := map[uint64]bool{}
	for _, s := range service {
		parents[s.Parent] = s.Parent != 0
	}
	return slices.ContainsFunc(a.own, func(own []*span.Span) bool {
		return slices.ContainsFunc(own, func(s *span.Span) bool { return parents[s.ID] })
	})
}
