package dialect

import (
	"time"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// quickestAnswer is less than any person takes to read a question and press a key.
const quickestAnswer = int64(250 * time.Millisecond)

var opencodeTool = reads("tool.name")

// opencode reads the AI SDK's spans as opencode makes them, and its own. A fork such as Kilo sends the same.
func opencode(s *source, r *record) bool {
	if s.service != "opencode" && s.scope != "opencode" {
		return false
	}
	// Every tool asks for permission, and the span does not say who answered.
	if s.name == "Permission.ask" && r.End-r.Start >= quickestAnswer {
		r.ownedBy(work.OwnerApproval)
		return true
	}
	if s.name == "SessionPrompt.ensureTitle" {
		r.Flags |= span.Aside
	}
	known := aiSDK(s, r) || genAI(s, r)
	// This one is there even with the AI SDK's turned off.
	if s.name == "Tool.execute" && s.has(opencodeTool) {
		r.tool(s.text(opencodeTool))
		r.Flags, known = r.Flags|span.ToolsCore, true
	}
	switch {
	case r.Kind == work.ToolCall:
		r.codingTool(r.Name)
		r.Flags |= span.Unasked // Or else the span above says for how long.
	case r.Kind == work.ModelCall && s.has(aiOperation):
		r.firstChunkIsNoToken()
		r.Agent = "opencode"
	}
	return known
}
