package dialect

import (
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

var (
	claudeTool       = reads("tool_name")
	claudeInput      = reads("input_tokens")
	claudeAttempt    = reads("attempt")
	claudeSuccess    = reads("success")
	claudeStatus     = reads("status_code")
	claudeApprover   = reads("source")
	claudeProgram    = reads("bash_argv0")
	claudeSource     = readsAny("query_source_safe", "query_source")
	claudeSubAgent   = reads("agent_id")
	claudeEffort     = reads("effort")
	claudeErrorClass = reads("error_class")
	claudeFigures    = spellings{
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
		r.Agent, r.Effort = "claude", s.text(claudeEffort)
		readAttempts(s, r)
		readSource(s, r)
	case "interaction":
		r.Flags |= span.Prompted
		r.Agent, r.Conversation = "claude", s.text(genConversation)
	case "tool":
		r.codingTool(s.text(claudeTool))
		// Of a command line it has only the first word, which tells little unless that is the program.
		if c := command.OfLine(s.text(claudeProgram)); c.Name != "cd" {
			r.Command = c.Name
		}
	default:
		toolStep(kind, s, r)
	}
	if s.text(claudeErrorClass) == "aborted" {
		r.Flags = r.Flags&^span.Failed | span.Interrupted
	} else {
		readOutcome(s, r, claudeStatus)
	}
	return true
}

// claudeAsides are the sources of the requests that Claude Code makes for itself.
var claudeAsides = strings.Fields(
	"generate_session_title prompt_suggestion away_summary rename_generate_name quota_check")

// readSource reads which part of the agent made a request.
func readSource(s *source, r *record) {
	source := s.text(claudeSource...)
	switch {
	case source == "compact":
		r.Flags |= span.Compaction
	case slices.Contains(claudeAsides, source):
		r.Flags |= span.Aside
		return
	case s.has(claudeSubAgent):
		r.Flags |= span.SubAgent
		r.SubAgentType = source[strings.LastIndexAny(source, ".:")+1:] // as in agent.builtin.Explore
	case source != "sdk" && !strings.HasPrefix(source, "repl_main_thread"):
		return // It has the conversation's id, and may have none of its history.
	}
	r.Conversation = s.text(claudeSubAgent, genConversation)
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
	case kind == "hook":
		r.ownedBy(work.OwnerHooks)
	case kind != "tool.blocked_on_user":
	// A rule that a person once made has that person as its source too, but answers at once.
	case slices.Contains(automaticApprovers, s.text(claudeApprover)), !r.Has(span.Unfinished) &&
		r.End-r.Start < quickestAnswer:
		r.Flags |= span.Unasked
	default:
		r.ownedBy(work.OwnerApproval)
	}
}

// readOutcome reads a failure that the span's status does not show.
func readOutcome(s *source, r *record, httpStatus key) {
	if s.text(claudeSuccess) == "false" {
		r.Flags |= span.Failed
		r.Error = s.count(httpStatus).String()
	}
}
