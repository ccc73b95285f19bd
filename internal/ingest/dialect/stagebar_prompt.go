package dialect

import (
	"slices"
	"strings"
	"unique"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

var (
	promptBytes       = reads(names.PromptBytesKey)
	promptReused      = reads(names.PromptReusedKey)
	promptContinues   = reads(names.PromptContinuesKey)
	promptParts       = reads(names.PromptPartsKey)
	promptPartBytes   = reads(names.PromptPartBytesKey)
	promptSameHead    = reads(names.PromptSameHeadKey)
	promptUnmarked    = reads(names.PromptUnmarkedKey)
	promptBreak       = reads(names.PromptBreakKey)
	promptBreakAt     = reads(names.PromptBreakAtKey)
	promptBreakTool   = reads(names.PromptBreakToolKey)
	promptBreakChange = reads(names.PromptBreakChangeKey)
)

// ownPrompt returns what our transport found in a request, or nil if it weighed none.
func ownPrompt(s *source) *span.Prompt {
	if !s.has(promptBytes) {
		return nil
	}
	prompt := &span.Prompt{
		Bytes: s.count(promptBytes), Reused: s.count(promptReused), Continues: s.spanID(promptContinues),
		Unmarked: s.isTrue(promptUnmarked),
		Break:    shared(s.text(promptBreak)), BreakAt: s.count(promptBreakAt),
		BreakTool: shared(s.text(promptBreakTool)), BreakChange: shared(s.text(promptBreakChange)),
	}
	labels, sizes := s.texts(promptParts), s.counts(promptPartBytes)
	if len(labels) != len(sizes) { // Something on the way has cut one of the lists.
		return prompt
	}
	parts := make([]span.PromptPart, len(labels))
	for i, label := range labels {
		part, tool, _ := strings.Cut(shared(label), "/")
		parts[i] = span.PromptPart{Part: part, Name: tool, Bytes: sizes[i]}
	}
	head := 0
	for head < len(parts) && (parts[head].Part == work.PartTools || parts[head].Part == work.PartSystem) {
		head++
	}
	if !s.isTrue(promptSameHead) && !slices.Equal(s.head, parts[:head]) {
		s.head = slices.Clone(parts[:head])
	}
	if prompt.Head, prompt.Parts = s.head, parts; head > 0 {
		prompt.Parts = slices.Clone(parts[head:])
	}
	return prompt
}

// shared returns one copy of a text for all who ask. Every call of a run lists the same tools.
func shared(text string) string {
	if text == "" {
		return ""
	}
	return unique.Make(strings.ToValidUTF8(text[:min(len(text), maxText)], "\uFFFD")).Value()
}
