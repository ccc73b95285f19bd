package dialect

import (
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

var copilotPermission = reads("github.copilot.permission.kind")

// copilot reads GitHub's Copilot CLI, which follows the conventions. Its model span stays open
// until the tools have run, and a tool's span holds the wait for a person's permission.
func copilot(s *source, r *record) bool {
	if s.scope != "github.copilot" && s.service != "github-copilot" {
		return false
	}
	if s.has(copilotPermission) {
		if r.Has(span.Unfinished) || r.End-r.Start >= quickestAnswer {
			r.ownedBy(work.OwnerApproval)
		}
		return true
	}
	known := genAI(s, r)
	switch r.Kind {
	case work.ToolCall:
		r.codingTool(r.Name)
		r.Flags |= span.Unasked
	case work.ModelCall:
		r.Flags |= span.EndsWithRequest | span.HoldsTools
		r.Agent = "copilot"
	default:
	}
	return known
}
