package dialect

import (
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

var (
	claudeTool     = reads("tool_name")
	claudeInput    = reads("input_tokens")
	claudeAttempt  = reads("attempt")
	claudeSuccess  = reads("success")
	claudeStatus   = reads("status_code")
	claudeApprover = reads("source")
	claudeFigures  = spellings{
		model:      readsAny("gen_ai.request.model", "model"),
		output:     readsAny("output_tokens"),
		cached:     readsAny("cache_read_tokens"),
		cacheWrite: readsAny("cache_creation_tokens"),
		// ttft_ms is the first event, which can come well before any text. It is
		// all that older versions give.
		firstTokenMillis: readsAny("first_content_ms", "ttft_ms"),
		finishReason:     readsAny("stop_reason"),
	}
)

// claudeCode reads Claude Code's trace beta.
func claudeCode(s *source, r *record) bool {
	kind, ok := strings.CutPrefix(s.name, "claude_code.")
	if !ok {
		return false
	}
	switch kind {
	case "llm_request":
		modelCall(s, r, &claudeFigures)
		if s.has(claudeInput) { // As in Anthropic's replies, it leaves out the cache.
			r.InputTokens = s.count(claudeInput).Plus(r.CachedTokens).Plus(r.CacheWriteTokens)
		}
		r.Attempt = s.count(claudeAttempt)
		readAttempts(s, r)
	case "tool":
		r.codingTool(s.text(claudeTool))
	default:
		toolStep(kind, s, r)
	}
	readOutcome(s, r, claudeStatus)
	return true
}

// readAttempts notes when each attempt began. All of them lie inside one span,
// while its first token is counted from the last.
func readAttempts(s *source, r *record) {
	var starts []int64
	for _, event := range s.otlp.Events().All() {
		at := int64(event.Timestamp())
		if event.Name() == "gen_ai.request.attempt" && at >= r.Start && at <= r.End {
			starts = append(starts, at)
		}
	}
	if len(starts) > 1 {
		slices.Sort(starts)
		r.Attempts, r.Attempt = &starts, r.Attempt.Or(maybe.Of(len(starts)))
	}
}

// automaticApprovers decide whether a tool may run with no person involved.
var automaticApprovers = []string{"config", "hook", "auto", "system"}

// toolStep reads the children of a tool's span, which are no calls themselves.
func toolStep(kind string, s *source, r *record) {
	switch {
	case kind == "tool.execution":
		r.Flags |= span.FailsParent
	case kind == "tool.blocked_on_user" && !slices.Contains(automaticApprovers, s.text(claudeApprover)):
		r.Stage = work.Wait
	}
}

// readOutcome reads a failure that the span's status does not show.
func readOutcome(s *source, r *record, httpStatus key) {
	if s.text(claudeSuccess) == "false" {
		r.Flags |= span.Failed
		r.Error = s.count(httpStatus).String()
	}
}
