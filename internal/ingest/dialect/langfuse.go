package dialect

import (
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

var (
	langfuseCompletionStart = reads("langfuse.observation.completion_start_time")
	langfuseLevel           = reads("langfuse.observation.level")
)

// langfuse reads a failure, which some of its SDKs leave out of the span's status.
func langfuse(s *source, r *record) {
	if s.text(langfuseLevel) == "ERROR" {
		r.Flags |= span.Failed
	}
	if r.Kind.IsRequest() {
		langfuseFirstToken(s, r)
	}
}

// langfuseFirstToken reads the time of day at which the first token came. Some of
// the SDKs write it as JSON, in quotes.
func langfuseFirstToken(s *source, r *record) {
	at, err := time.Parse(time.RFC3339Nano, strings.Trim(s.text(langfuseCompletionStart), `"`))
	if err == nil && at.After(time.Unix(0, r.Start)) && !at.After(time.Unix(0, r.End)) {
		r.Phases[work.FirstToken] = maybe.Of(at.UnixNano() - r.Start)
		r.streamed(true)
	}
}
