package names

import "go.opentelemetry.io/otel/attribute"

// Attributes of a model call whose request was weighed. They hold sizes,
// positions and tools' names, and never a prompt's text or a hash of it.
const (
	PromptBytesKey = attribute.Key("stagebar.prompt.bytes")
	// PromptReusedKey is the size of the leading items that equal those of the
	// request that this one continues.
	PromptReusedKey = attribute.Key("stagebar.prompt.reused_bytes")
	// PromptContinuesKey is the span id, in hex, of that request.
	PromptContinuesKey = attribute.Key("stagebar.prompt.continues")
	// PromptPartsKey lists what the prompt is made of, as PART or PART/TOOL, and
	// PromptPartBytesKey the size of each.
	PromptPartsKey     = attribute.Key("stagebar.prompt.parts")
	PromptPartBytesKey = attribute.Key("stagebar.prompt.part_bytes")
	// PromptUnmarkedKey is set where the server caches only up to a marker, and
	// the request has none.
	PromptUnmarkedKey = attribute.Key("stagebar.prompt.unmarked")

	// PromptBreakKey is the first thing that changed, if the prompt did not only grow.
	PromptBreakKey = attribute.Key("stagebar.prompt.break")
	// PromptSameHeadKey says that the tools and the system prompt are not listed, being those of the call before.
	PromptSameHeadKey = attribute.Key("stagebar.prompt.same_head")
	// PromptMissReasonKey is the server's own reason for a cache miss, as one of the breaks.
	PromptMissReasonKey = attribute.Key("stagebar.prompt.miss_reason")
	// PromptCacheLifeKey is how long the server keeps the prompt, in milliseconds.
	PromptCacheLifeKey = attribute.Key("stagebar.prompt.cache_life_ms")
	// PromptBreakAtKey is about how many bytes into the system prompt it changed.
	PromptBreakAtKey = attribute.Key("stagebar.prompt.break_at")
	// PromptBreakToolKey is the first tool that differs, and PromptBreakChangeKey
	// says how: added, removed, changed or moved. For the break "settings" it names the setting.
	PromptBreakToolKey   = attribute.Key("stagebar.prompt.break_tool")
	PromptBreakChangeKey = attribute.Key("stagebar.prompt.break_change")
)
