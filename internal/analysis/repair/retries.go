package repair

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

const (
	// maxInferredBackoff is the longest sleep that is taken for backoff when the
	// client does not number its attempts.
	maxInferredBackoff = time.Minute
	// maxFailures bounds the search for the failure that a call repeats.
	maxFailures = 64
)

// sameRequest holds what the attempts of one request have in common.
type sameRequest struct {
	turn, within int32
	name, server string
	stated       int64 // the attempt that the client gave; 0 where it is to be inferred
}

// retries finds the attempts of each request, as the calls start.
type retries struct {
	nodes    []tree.Node
	counting map[string]bool         // the servers to which a client has stated a second attempt
	waiting  map[sameRequest][]int32 // failures that have ended, and are not yet retried
	backoffs map[int32]int64
}

// LinkRetries numbers the attempts of each request. It returns, by the node of a failed
// attempt, when the client's sleep after it ended.
//
//	|-failed-|  backoff  |-failed-|      backoff      |--model--|
//	    1                    2                             3
//
// It needs a repaired tree whose turns are found, since one user's call is no retry of
// another's. It moves no node. It leaves every request with an Attempt, and Retried on
// each failure that another attempt followed.
func LinkRetries(nodes []tree.Node, starts []tree.Start) map[int32]int64 {
	r := retries{nodes, map[string]bool{}, map[sameRequest][]int32{}, map[int32]int64{}}
	failures := tree.Pick(nodes, func(n *tree.Node) bool { return n.Kind.IsRequest() && n.Has(span.Failed) })
	slices.SortStableFunc(failures, func(a, b int32) int { return cmp.Compare(nodes[a].End, nodes[b].End) })
	for i := range nodes {
		if n := &nodes[i]; n.Kind.IsRequest() && n.Facts().Attempt.N() > 1 {
			r.counting[r.keyOf(n).server] = true
		}
	}

	lastCall := map[int32]*tree.Node{} // by turn
	for _, start := range starts {
		call := &nodes[start.Index]
		if call.Kind == work.NoCall {
			continue
		}
		previous := lastCall[call.Turn]
		lastCall[call.Turn] = call
		if !call.Kind.IsRequest() {
			continue
		}
		for len(failures) > 0 {
			failed := &nodes[failures[0]]
			// A failure of no length has ended by its own start, but cannot be retried before it is numbered.
			if failed.Attempt == 0 || failed.End > call.Start+call.Slop() {
				break
			}
			key := r.keyOf(failed)
			r.waiting[key], failures = append(r.waiting[key], failures[0]), failures[1:]
		}
		r.link(call, previous)
	}
	return r.backoffs
}

func (r retries) keyOf(call *tree.Node) sameRequest {
	key := sameRequest{turn: call.Turn, within: tree.Within(r.nodes, call)}
	if call.Has(span.Measured) { // Other producers may name the server only on success.
		key.server = call.Facts().Server
	}
	if call.Kind != work.ModelCall || !call.Has(span.Measured) { // Our model calls are told apart by their size.
		key.name = call.Name
	}
	// A client that retries above its SDK, as Claude Code does, calls every attempt
	// the first. So a 1 is believed only of a client that can count further.
	if r.counting[key.server] {
		key.stated = call.Facts().Attempt.N()
	}
	return key
}

// link numbers a call. previous is the call of its turn that started last before it.
func (r retries) link(call, previous *tree.Node) {
	key := r.keyOf(call)
	stated := key.stated
	call.Attempt = int32(min(max(stated, 1), math.MaxInt32))
	if stated == 1 {
		return
	}
	key.stated = max(stated-1, 0)
	candidates := r.waiting[key]
	for at := len(candidates) - 1; at >= max(0, len(candidates)-maxFailures); at-- {
		failed := &r.nodes[candidates[at]]
		if stated == 0 {
			if !repeats(call, failed, previous) {
				continue
			}
			call.Attempt = failed.Attempt + 1
		}
		failed.Flags |= span.Retried
		if failed.Stage == work.Wire && failed.End < call.Start {
			r.backoffs[candidates[at]] = call.Start
		}
		r.waiting[key] = slices.Delete(candidates, at, at+1)
		return
	}
}

// NoteInterruptions is for a command that a person sat at. A model call that was given up, and
// not tried again, was theirs to stop, and is no failure. It comes after [LinkRetries].
func NoteInterruptions(nodes []tree.Node) {
	for i := range nodes {
		n := &nodes[i]
		if n.Kind == work.ModelCall && n.ErrorType() == names.ErrorCanceled && !n.Has(span.Retried) {
			n.Flags = n.Flags&^span.Failed | span.Interrupted
		}
	}
}

// TriesAgain reports whether call is another attempt of a model call that failed. It is for
// finding turns, which comes before [LinkRetries], so it goes by the two calls alone.
func TriesAgain(call, failed *tree.Node) bool {
	return failed.Kind == work.ModelCall && failed.Has(span.Failed) && failed.End <= call.Start+call.Slop() &&
		(call.Facts().Attempt.N() > 1 || repeats(call, failed, nil))
}

// repeats reports whether call looks like another try of a failed model call, where the
// client does not say. previous is the call that started last before it, and may be nil.
//
//	|-failed-|  |-previous-|  |-call-|    the agent has moved on, unless previous is a side call
func repeats(call, failed, previous *tree.Node) bool {
	if call.Kind != work.ModelCall || isFinal(failed) || call.Start-failed.End > int64(maxInferredBackoff) {
		return false
	}
	movedOn := previous != nil && previous.Start > failed.End
	if failed.Facts().BytesOut.N() == 0 {
		return !movedOn
	}
	// A side call may come in between. But if an equal request did, this is one more of a fan-out.
	return sameSize(call, failed) && (!movedOn || previous.Kind.IsRequest() && !sameSize(previous, failed))
}

// sameSize prefers the prompt, since the rest of a request may hold a time or a counter.
func sameSize(a, b *tree.Node) bool {
	x, y := a.Facts(), b.Facts()
	if x.Prompt != nil && y.Prompt != nil {
		// After a lost socket, a client sends the history that it had left to the server.
		sentAgain := x.Prompt.Continues == b.ID && x.Prompt.Reused == x.Prompt.Bytes
		return x.Prompt.Bytes == y.Prompt.Bytes || sentAgain
	}
	return x.BytesOut == y.BytesOut
}

// isFinal reports whether a failure is one that clients do not try again.
func isFinal(failed *tree.Node) bool {
	errorType := failed.ErrorType()
	status, _ := strconv.Atoi(errorType)
	transient := []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}
	gaveUp := errorType == names.ErrorCanceled || errorType == names.ErrorClosedEarly
	// To the proxy, a client's timeout looks like any other giving up.
	return gaveUp && !failed.Has(span.Proxied) || status/100 == 4 && !slices.Contains(transient, status)
}
