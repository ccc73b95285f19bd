package whatif

import (
	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/work"
)

// A wait for a slot is not a call's own time. It is taken off, and worked out anew:
//
//	slot 1   |----a----|-c-|     c was queued, so it gains if a or b is faster
//	slot 2   |-----b-----|

// queueKind says where a call waits for a slot.
type queueKind uint8

const (
	noQueue queueKind = iota
	inClient
	atServer
)

// place is a call's part in a queue.
type place struct {
	pool   *pool
	waited int64 // in the real run
}

// queues has the places of a run's calls, by node.
type queues struct {
	limiters, servers map[int32]place
	serverSlots       int // of the server that has the most, or 0 if the run shows none
}

// findQueues takes limiters of one size to be the same one.
func findQueues(t *timeline.Timeline) queues {
	q := queues{limiters: map[int32]place{}, servers: map[int32]place{}}
	bySize := map[int64]*pool{}
	for _, c := range t.Calls {
		slots := c.Facts().Slots.N()
		if outer := tree.CallAbove(t.Nodes, c.Node); slots <= 0 || outer != nil && outer.Facts().Slots.Known() {
			continue // A call inside one that has a slot shares it.
		}
		if bySize[slots] == nil {
			bySize[slots] = &pool{int(slots)}
		}
		q.limiters[c.Index] = place{bySize[slots], c.Facts().Phases[work.Queue].N()}
	}
	for _, server := range findings.ServerQueues(t) {
		slots := &pool{server.Slots}
		q.serverSlots = max(q.serverSlots, server.Slots)
		for node, waited := range server.Waits {
			q.servers[node] = place{slots, int64(waited)}
		}
	}
	return q
}

func (q queues) waited(node int32) int64 { return q.limiters[node].waited + q.servers[node].waited }

// withCap returns the queues with a limiter of that size in place of the run's own. Where the run
// had none, the new one is for all requests, as a transport's is.
func (q queues) withCap(t *timeline.Timeline, size int) queues {
	limiter, capped := &pool{size}, queues{map[int32]place{}, q.servers, q.serverSlots}
	for _, c := range t.Calls {
		if _, limited := q.limiters[c.Index]; limited || len(q.limiters) == 0 && c.Kind.IsRequest() {
			capped.limiters[c.Index] = place{pool: limiter}
		}
	}
	return capped
}

func (q queues) poolOf(node int32, kind queueKind) *pool {
	switch kind {
	case inClient:
		return q.limiters[node].pool
	case atServer:
		return q.servers[node].pool
	}
	return nil
}
