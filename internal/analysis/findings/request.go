package findings

import (
	"cmp"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// request is a call as its server saw it: from when it was sent, after any time
// in the client's queue and on a new connection.
//
//	Start            sent          firstOutput        End
//	  |- queue, dial -|---- wait ----|---- stream ----|
type request struct {
	*timeline.Call
	sent int64
	// firstOutput is when the reply began to be of use. For a whole reply that is its end.
	firstOutput int64
	index       int32 // in Timeline.Calls
	load        int32 // the requests at the server once this one was sent
}

func newRequest(calls []timeline.Call, index int) request {
	c := &calls[index]
	before := c.Facts().Until(work.Send).Or(c.Facts().Phases[work.Queue]).N()
	r := request{Call: c, index: int32(index), sent: c.Start + min(before, int64(c.Length())),
		firstOutput: c.Start + int64(c.Length())}
	if !r.isWhole() {
		first := c.Facts().Until(work.FirstToken).Or(c.Facts().Until(work.FirstByte)).N()
		r.firstOutput = max(c.Start+min(first, int64(c.Length())), r.sent)
	}
	return r
}

// isWhole reports whether the reply is known only as a whole, because it was not
// streamed or nobody timed its first output.
func (r request) isWhole() bool {
	phases := r.Facts().Phases
	hasFirstOutput := phases[work.FirstToken].Known() || r.Has(span.Streamed) && phases[work.FirstByte].Known()
	return r.Has(span.NotStreamed) || !hasFirstOutput
}

// isOnlyStamped reports whether a coding agent's call is known only by its start and end. Its length
// then holds what nobody recorded, such as thinking, a search by the server, or a retry.
func (r request) isOnlyStamped() bool {
	return r.Facts().Agent != "" && r.isWhole() && !r.Has(span.Measured)
}

// wait returns the time from sending until the first output.
func (r request) wait() time.Duration { return time.Duration(r.firstOutput - r.sent) }

func (r request) length() time.Duration { return r.Length() }

// stream returns the time from the first output until the end.
func (r request) stream() time.Duration { return r.Length() - time.Duration(r.firstOutput-r.Start) }

// waitName says what wait measures.
func (r request) waitName() string {
	if r.isWhole() {
		return "the whole reply"
	}
	return "the first token"
}

// input returns the size of the prompt: in tokens, or else in bytes.
func (r request) input() int64 { return r.Facts().InputTokens.Or(r.Facts().BytesOut).N() }

// uncached returns the part of the prompt that the server had to work through.
func (r request) uncached() int64 { return max(r.input()-r.Facts().CachedTokens.N(), 0) }

// output returns the size of the reply: in tokens, or else in bytes.
func (r request) output() int64 { return r.Facts().OutputTokens.Or(r.Facts().BytesIn).N() }

// awaited returns how much the server may have generated during the wait: all of
// a whole reply, and of a stream its reasoning, which many servers do not show.
func (r request) awaited() int64 {
	if r.isWhole() {
		return r.output()
	}
	return r.Facts().ReasoningTokens.N()
}

// target names what was called.
func (r request) target() string { return cmp.Or(r.Facts().Model, r.Callee()) }

// requestsOf returns some of the calls as requests. It counts them first, since
// growing a slice of a million would take several times the memory.
func requestsOf(calls []timeline.Call, keep func(timeline.Call) bool) []request {
	requests := make([]request, 0, count(calls, keep))
	for i, c := range calls {
		if keep(c) {
			requests = append(requests, newRequest(calls, i))
		}
	}
	return requests
}
