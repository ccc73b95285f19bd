package modelapi

import "github.com/tidwall/gjson"

// knowsGemini knows Google's generateContent.
func knowsGemini(event gjson.Result) bool {
	return event.Get("usageMetadata").IsObject() || event.Get("candidates.0.content").IsObject() ||
		event.Get("promptFeedback").IsObject()
}

func readGemini(r *Reader, event gjson.Result) {
	r.noteModel(event, "modelVersion")
	event.Get("candidates").ForEach(func(_, candidate gjson.Result) bool {
		candidate.Get("content.parts").ForEach(func(_, part gjson.Result) bool {
			if part.Get("thought").Bool() {
				r.output(part.Get("text"))
			} else {
				r.answer(part.Get("text"))
			}
			r.output(part.Get("functionCall.name"), part.Get("executableCode.code"), part.Get("inlineData.mimeType"))
			return r.wantsOutput()
		})
		r.finish(candidate.Get("finishReason"))
		return true
	})
	r.finish(event.Get("promptFeedback.blockReason"))

	// Vertex AI sends this object without counts on all but the last event.
	if usage := event.Get("usageMetadata"); usage.Get("promptTokenCount").Exists() {
		thoughts := count(usage, "thoughtsTokenCount")
		r.facts.Usage = Usage{
			Input:     count(usage, "promptTokenCount").Plus(count(usage, "toolUsePromptTokenCount")),
			Output:    count(usage, "candidatesTokenCount").Plus(thoughts),
			CacheRead: count(usage, "cachedContentTokenCount"),
			Reasoning: thoughts,
		}
	}
}
