package agentlog

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// place is what is remembered of a turn that has been written: where a sub-agent
// that began during it can hang.
type place struct {
	trace pcommon.TraceID
	root  host
	tools []host
}

// host is a span that may be a sub-agent's parent.
type host struct {
	id         pcommon.SpanID
	start, end int64
	agentID    string
}

// add takes a turn that has ended.
func (r *Reader) add(t *Turn) {
	for _, call := range t.Replies {
		if call.InputTokens.Known() && !call.OutputTokens.Known() {
			r.uncounted++
		}
	}
	if t.IsSubAgent {
		r.subAgents = append(r.subAgents, t)
		return
	}
	r.remember(t.Session, r.out.write(t, traceID(t.Key), pcommon.SpanID{}))
}

func (r *Reader) remember(session string, p *place) {
	places := r.placed[session]
	r.placed[session] = slices.Insert(places, begunBy(places, p.root.start), p)
}

// begunBy returns how many of the places, which are in order, had begun by a time.
func begunBy(places []*place, at int64) int {
	return sort.Search(len(places), func(i int) bool { return places[i].root.start > at })
}

// placeSubAgents writes each sub-agent into the turn that started it. One whose
// parent's log was not given is a turn of its own.
func (r *Reader) placeSubAgents() {
	// By start, since a sub-agent can start others.
	slices.SortStableFunc(r.subAgents, func(a, b *Turn) int { return cmp.Compare(a.Start, b.Start) })
	for _, sub := range r.subAgents {
		trace, parent := r.findParent(sub)
		p := r.out.write(sub, trace, parent)
		if len(p.tools) > 0 || sub.Session != sub.Parent {
			r.remember(sub.Session, p)
		}
	}
	r.subAgents = nil
}

// maxCandidates bounds the search to the turns and the tools that began last.
const maxCandidates = 256

// findParent prefers the tool whose result names the sub-agent, then the tool whose
// times are nearest, and then the turn itself.
func (r *Reader) findParent(sub *Turn) (trace pcommon.TraceID, parent pcommon.SpanID) {
	trace = traceID(sub.Key)
	nearest := int64(math.MaxInt64)
	places := r.placed[sub.Parent]
	begun := begunBy(places, sub.Start)
	for _, p := range places[max(begun-maxCandidates, 0):begun] {
		if p.root.end < sub.Start {
			continue
		}
		if parent.IsEmpty() {
			trace, parent = p.trace, p.root.id
		}
		before := sort.Search(len(p.tools), func(i int) bool { return p.tools[i].start > sub.End })
		for _, tool := range p.tools[max(before-maxCandidates, 0):before] {
			if tool.agentID != "" && tool.agentID == sub.AgentID {
				return p.trace, tool.id
			}
			distance := max(tool.start-sub.Start, sub.Start-tool.start) + max(tool.end-sub.End, sub.End-tool.end)
			if tool.agentID == "" && tool.end >= sub.Start && distance < nearest {
				trace, parent, nearest = p.trace, tool.id, distance
			}
		}
	}
	return trace, parent
}
