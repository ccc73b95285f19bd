package dialect

import (
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

var (
	codexTool       = reads("tool_name")
	codexAborted    = reads("aborted") // Of the spans that name a tool, only the call's has it.
	codexToolSource = reads("tool_source")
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
	case s.name == "handle_responses" && s.has(conventional.input...):
		r.Usage = codexFigures.usage(s).or(conventionalUsage(s)).whole()
		r.Flags |= span.TellsUsage
	case !s.has(codexTool) || !s.has(codexAborted):
		return false
	case s.text(codexToolSource) != "code_mode":
		r.codingTool(s.text(codexTool))
	// The model asked for one tool, a script. What that script calls is no further
	// call, but may be the work of another stage.
	case ToolStage(s.text(codexTool)) != work.Tool:
		r.Stage = ToolStage(s.text(codexTool))
	}
	return true
}
