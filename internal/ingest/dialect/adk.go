package dialect

import (
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// adk reads Google's Agent Development Kit, which follows the conventions but
// runs tools inside its model spans.
func adk(s *source, r *record) bool {
	switch {
	case s.name == "call_llm" && s.has(conventional.model...):
		modelCall(s, r, &conventionalOnly)
	case s.scope != "gcp.vertex.agent":
		return false
	case s.name == "execute_tool (merged)": // It only sums up tools that have their own spans.
	default:
		genAI(s, r)
	}
	if r.Kind == work.ModelCall {
		r.Flags |= span.HoldsTools
	}
	return true
}
