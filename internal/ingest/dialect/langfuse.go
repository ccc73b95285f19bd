package dialect

import (
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
)

var langfuseCompletionStart = reads("langfuse.observation.completion_start_time")

// langfuseFirstToken reads the time of day at which the first token came. Some of
// the SDKs write it as JSON, in quotes.
func langfuseFirstToken(s *source, r *record) {
	at, err := time.Parse(time.RFC3339Nano, strings.Trim(s.text(langfuseCompletionStart), `"`))
	if err == nil && at.After(time.Unix(0, r.Start)) && !at.After(time.Unix(0, r.End)) {
		r.Phases[work.FirstToken] = maybe.Of(at.UnixNano() - r.Start)
		r.streamed(true)
	}
}
