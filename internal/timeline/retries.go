package timeline

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
)

// maxInferredBackoff is the longest sleep that is taken for backoff when the
// client does not number its attempts.
const maxInferredBackoff = time.Minute

// backoffs has, by the node of a failed attempt, when the sleep after it ended.
// The sleep stands in the tree where that attempt does.
type backoffs map[int32]int64

// sameRequest holds what the attempts of one request have in common.
type sameRequest struct {
	turn, within int32
	name, server string
	attempt      int32
}

// linkRetries numbers the attempts, and returns the sleeps between them.
func (t *Timeline) linkRetries() backoffs {
	sleeps := backoffs{}
	var failures []*Call
	for i := range t.Calls {
		if c := &t.Calls[i]; c.Kind.IsRequest() && c.Has(span.Failed) {
			failures = append(failures, c)
		}
	}
	slices.SortStableFunc(failures, func(a, b *Call) int { return cmp.Compare(a.End, b.End) })

	waiting := map[sameRequest][]*Call{} // ended, and not yet retried
	lastStart := make([]int64, len(t.Turns))
	for i := range t.Calls {
		c := &t.Calls[i]
		previousStart := lastStart[c.Turn]
		lastStart[c.Turn] = c.Start
		if !c.Kind.IsRequest() {
			continue
		}
		for len(failures) > 0 && failures[0].Attempt > 0 && failures[0].End <= c.Start+c.Slop() {
			key := requestOf(failures[0], int32(min(failures[0].Facts().Attempt.N(), math.MaxInt32)))
			waiting[key] = append(waiting[key], failures[0])
			failures = failures[1:]
		}
		stated := int32(min(c.Facts().Attempt.N(), math.MaxInt32))
		c.Attempt = max(stated, 1)
		key := requestOf(c, max(stated-1, 0))
		candidates := waiting[key]
		if stated == 1 || len(candidates) == 0 {
			continue
		}
		failed := candidates[len(candidates)-1]
		if stated == 0 {
			if previousStart > failed.End || !repeats(c, failed) {
				continue
			}
			c.Attempt = failed.Attempt + 1
		}
		waiting[key] = candidates[:len(candidates)-1]
		failed.Retried = true
		if failed.Stage == names.Wire && failed.End < c.Start {
			sleeps[failed.Index] = c.Start
		}
	}
	return sleeps
}

func requestOf(c *Call, attempt int32) sameRequest {
	key := sameRequest{turn: c.Turn, within: c.Within, attempt: attempt}
	if c.Has(span.Measured) { // Other producers may name the server only on success.
		key.server = c.Facts().Server
	}
	if c.Kind != names.ModelCall || !c.Has(span.Measured) {
		key.name = c.Name
	}
	return key
}

// repeats reports whether c looks like another try of a failed model call.
func repeats(c, failed *Call) bool {
	errorType := failed.ErrorType()
	status, _ := strconv.Atoi(errorType)
	final := errorType == names.ErrorCanceled || errorType == names.ErrorClosedEarly ||
		status/100 == 4 && !slices.Contains([]int{408, 409, 429}, status)
	sent := failed.Facts().BytesOut
	return c.Kind == names.ModelCall && !final && c.Start-failed.End <= int64(maxInferredBackoff) &&
		(sent.N() == 0 || sent == c.Facts().BytesOut)
}
