package stagebarconnector

import (
	"encoding/binary"
	"hash/maphash"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
)

// One turn can be spread over several traces. Gemini CLI has one for each step, Claude Code one for
// the news of its background work, and calls with no parent have one each. Such traces are put
// together by their session, and package turns says which of its turns are over.

// mostInSession bounds the spans that are analysed again whenever a session grows.
const mostInSession = 5000

// senderOf returns an id for the process that has a resource.
func senderOf(resource pcommon.Resource) (id span.TraceID) {
	var sum uint64
	for key, value := range resource.Attributes().All() {
		sum += maphash.Comparable(seed, [2]string{key, value.AsString()}) // Their order means nothing.
	}
	binary.BigEndian.PutUint64(id[:], sum)
	return id
}

var seed = maphash.MakeSeed()

// sessionOf returns the id of the session that a trace may be a part of.
func (t *turn) sessionOf(whole *timeline.Timeline) (id span.TraceID, mayJoin bool) {
	if len(whole.Turns) == 0 || whole.Command != tree.None || whole.Turns[0].Agent == "" && !whole.Turns[0].Joined {
		return id, false
	}
	id = t.sender
	for i := range whole.Nodes {
		if n := &whole.Nodes[i]; n.Has(span.Prompted) {
			binary.BigEndian.PutUint64(id[8:], maphash.String(seed, n.Facts().Conversation))
			break
		}
	}
	return id, true
}

// countSession counts those of a session's turns that are over, and holds the others open.
func (c *tracesToMetrics) countSession(id span.TraceID, parts []*turn, now time.Time) {
	isFinal := false
	if held := c.open.take(id); held != nil {
		parts = append(parts, held)
	}
	var spans []*span.Span
	for _, part := range parts {
		spans, isFinal = append(spans, part.Spans()...), isFinal || part.isSilent
	}
	whole := timeline.Analyze(spans)
	rest := &turn{id: id, isSession: true, service: parts[0].service}
	for i, own := range whole.Partition.SpansByTurn() {
		isLast := i == len(whole.Turns)-1
		if isFinal || len(spans) > mostInSession || !isLast || !whole.Turns[i].MayGoOn {
			c.totals.add(rest.service, timeline.Analyze(own), now)
			continue
		}
		for _, s := range own {
			if s.ID != 0 { // The others were added by the analysis.
				rest.Add(s)
			}
		}
	}
	if rest.Len() > 0 {
		c.open.hold(rest, now)
	}
}
