package dialect

import (
	"strings"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

var (
	codexTool       = reads("tool_name")
	codexAborted    = reads("aborted") // Of the spans that name a tool, only the call's has it.
	codexToolSource = reads("tool_source")
	codexThread     = reads("thread.id")
	codexHookMode   = reads("hook.execution_mode")
	codexHookEvent  = reads("hook.event_name")
	codexFigures    = spellings{
		model:     readsAny("model"),
		total:     readsAny("codex.usage.total_tokens"),
		reasoning: readsAny("codex.usage.reasoning_output_tokens"),
	}
)

// codex reads OpenAI's Codex, which spreads one model call over three spans:
//
//	try_run_sampling_request    has the model, and lasts until the tools have run
//	  codex.sampling            lasts as long as the reply; older versions lack it
//	  receiving_stream
//	    handle_responses        one for each event; the last has the tokens
func codex(s *source, r *record) bool {
	switch {
	case s.name == "try_run_sampling_request", s.name == "codex.sampling":
		modelCall(s, r, &codexFigures)
		r.streamed(true)
		r.Agent = "codex"
	case s.name == "codex.compaction":
		modelCall(s, r, &codexFigures)
		r.Flags |= span.Compaction
		r.Agent = "codex"
	case s.name == "session_task.turn", s.name == "session_task.compact":
		r.Flags |= span.Prompted
		r.Agent, r.Conversation = "codex", s.text(codexThread)
	case s.name == "op.dispatch.exec_approval", s.name == "op.dispatch.patch_approval":
		r.Flags |= span.Answers
	case s.name == "codex.hooks.command" && !strings.EqualFold(s.text(codexHookMode), "async"):
		r.ownedBy(work.OwnerHooks)
		if event := s.text(codexHookEvent); event != "" {
			r.Command = event + " hook"
		}
	case s.name == "handle_responses" && s.has(conventional.input...):
		r.Usage = codexFigures.usage(s).or(conventionalUsage(s)).whole()
		r.Flags |= span.TellsUsage
	case !s.has(codexTool) || !s.has(codexAborted):
		return false
	default:
		codexToolCall(s, r)
	}
	return true
}

func codexToolCall(s *source, r *record) {
	// Its spans join a tool's namespace to its name with nothing between them.
	name := strings.TrimPrefix(s.text(codexTool), "collaboration")
	switch {
	case s.text(codexToolSource) != "code_mode":
		r.codingTool(name)
		r.Flags |= span.Unasked // Or else another span has the answer.
	// The model asked for one tool, a script. What that script calls is no further
	// call, but says what the script was for.
	default:
		r.Name = name
		r.Flags |= span.NamesParent
		if stage := ToolStage(name); stage != work.Tool {
			r.Stage = stage
		}
	}
}
