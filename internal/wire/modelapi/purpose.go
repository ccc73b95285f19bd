package modelapi

import (
	"bytes"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// Coding agents ask the model for more than the next step, and say so in set words. A request
// that has none of them is taken for a step of the main loop.

// purposeMark is words near the start of one part of a prompt, and what they show.
type purposeMark struct{ part, words, purpose string }

var purposeMarks = []purposeMark{
	// Claude Code
	{work.PartUser, "create a detailed summary of", names.PurposeCompaction},
	{work.PartUser, "CRITICAL: Respond with TEXT ONLY", names.PurposeCompaction},
	{work.PartUser, "[SUGGESTION MODE", names.PurposeAside},
	{work.PartUser, "<task-notification>", names.PurposeNotification},
	{work.PartUser, "[SYSTEM NOTIFICATION - NOT USER INPUT]", names.PurposeNotification},
	// Codex
	{work.PartUser, "CONTEXT CHECKPOINT COMPACTION", names.PurposeCompaction},
	// Gemini CLI
	{work.PartSystem, "responsible for distilling chat history", names.PurposeCompaction},
	// opencode
	{work.PartSystem, "You are a context summarization agent", names.PurposeCompaction},
	{work.PartSystem, "You are a title generator", names.PurposeAside},
}

// codexMarks are in the JSON that Codex sends as a string, so their quotes are escaped.
var codexMarks = []purposeMark{
	{words: `\"request_kind\":\"compaction`, purpose: names.PurposeCompaction},
	{words: `\"thread_source\":\"thread_title`, purpose: names.PurposeAside},
	{words: `\"thread_source\":\"subagent`, purpose: names.PurposeSubAgent},
}

// markedHead is how far into a text its mark may be. Further in, it is a person's quotation.
const markedHead = 160

// statedPurpose looks at the system prompt, and at the messages since the model last replied.
func (q *Request) statedPurpose() string {
	for _, mark := range codexMarks {
		if bytes.Contains(q.codexMetadata, []byte(mark.words)) {
			return mark.purpose
		}
	}
	latest := len(q.Items)
	for latest > 0 && q.Items[latest-1].Part != work.PartAssistant {
		latest--
	}
	answersTools := false
	for i := range q.Items {
		item := &q.Items[i]
		answersTools = answersTools || i >= latest && item.Part == work.PartToolResult
		isCurrent := item.Part == work.PartUser && i >= latest || item.Part == work.PartSystem && item.Message <= 1
		if !isCurrent {
			continue
		}
		// News that comes along with a tool's result has woken nobody.
		if purpose := item.purpose(); purpose != "" && (purpose != names.PurposeNotification || !answersTools) {
			return purpose
		}
	}
	return ""
}

func (i *Item) purpose() string {
	text := i.Body.Get("text").Or(i.Body).Text()
	text = text[:min(len(text), markedHead)]
	for _, mark := range purposeMarks {
		if mark.part == i.Part && bytes.Contains(text, []byte(mark.words)) {
			return mark.purpose
		}
	}
	return ""
}
