package dialect

import (
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
)

// adk reads Google's Agent Development Kit, which follows the conventions but
// runs tools inside its model spans.
func adk(s *source, r *record) bool {
	if s.scope != "gcp.vertex.agent" && s.name != "call_llm" {
		return false
	}
	if s.name == "execute_tool (merged)" { // It only sums up tools that have their own spans.
		return true
	}
	known := genAI(s, r)
	if r.Kind == names.ModelCall {
		r.Flags |= span.HoldsTools
	}
	return known
}
