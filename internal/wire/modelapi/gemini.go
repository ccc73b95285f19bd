package modelapi

import (
	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/wire/jsonscan"
)

// Gemini is Google's generateContent, in the Gemini API, Vertex AI and Code
// Assist. The last wraps each request in "request", and each event in "response".
const Gemini API = "gemini"

var gemini = provider{
	api: Gemini, maker: "gcp.gemini",
	routes: []route{
		{suffix: ":generateContent", operation: opGenerate, modelAfter: "/models/"},
		{suffix: ":streamGenerateContent", operation: opGenerate, modelAfter: "/models/"},
		{suffix: ":embedContent", operation: opEmbeddings, modelAfter: "/models/"},
		{suffix: ":batchEmbedContents", operation: opEmbeddings, modelAfter: "/models/"},
		{suffix: ":predict", operation: opGenerate, modelAfter: "/models/", modelHas: "imagen"},
		{suffix: ":predict", operation: opEmbeddings, modelAfter: "/publishers/google/models/"},
		// Code Assist and tuned models, whose paths name no model.
		{suffix: ":generateContent", operation: opGenerate},
		{suffix: ":streamGenerateContent", operation: opGenerate},
	},
	request: geminiRequest,
	knows:   knowsGemini, reply: geminiReply,
	skim: skimmer{output: keys("text"), notable: keys("functionCall", "finishReason", "error")},
}

var geminiCache = Cache{Life: usualCache.Life, MinTokens: 4096, OmitsZero: true}

// geminiRequest takes both spellings of a key, as Google's servers do.
func geminiRequest(q *Request, body jsonscan.Value) {
	body = body.Get("request").Or(body)
	q.Cache = geminiCache
	for tool := range body.Get("tools").Each() {
		for kind, value := range tool.Members() {
			if !kind.Is("functionDeclarations") && !kind.Is("function_declarations") {
				q.define(kind.Text(), value) // such as googleSearch
				continue
			}
			for function := range value.Each() {
				q.define(function.Get("name").Text(), function)
			}
		}
	}
	system := body.Get("systemInstruction").Or(body.Get("system_instruction"))
	q.add(work.PartSystem, system.Get("parts").Or(system))
	for content := range body.Get("contents").Each() {
		q.message++
		for part := range content.Get("parts").Each() {
			call := part.Get("functionCall").Or(part.Get("function_call"))
			result := part.Get("functionResponse").Or(part.Get("function_response"))
			switch {
			case call.Exists():
				q.call(call.Get("id").Text(), call.Get("name").Text(), part)
			case result.Exists():
				q.result(result.Get("id").Text(), result.Get("name").Text(), part)
			default:
				q.add(partOf(content.Get("role")), part)
			}
		}
	}
}

func unwrapCodeAssist(event gjson.Result) gjson.Result {
	if inner := event.Get("response"); inner.IsObject() {
		return inner
	}
	return event
}

func knowsGemini(event gjson.Result) bool {
	event = unwrapCodeAssist(event)
	return event.Get("usageMetadata").IsObject() || event.Get("candidates.0.content").IsObject() ||
		event.Get("promptFeedback").IsObject() || event.Get("predictions.0.embeddings.statistics").IsObject()
}

func geminiReply(r *Reader, event gjson.Result) {
	event = unwrapCodeAssist(event)
	r.noteModel(event, "modelVersion")
	for _, candidate := range event.Get("candidates").Array() {
		for _, part := range candidate.Get("content.parts").Array() {
			geminiPart(r, part)
		}
		r.finish(candidate.Get("finishReason"))
	}
	r.finish(event.Get("promptFeedback.blockReason"))

	// Vertex AI sends this object without counts on all but the last event.
	if usage := event.Get("usageMetadata"); usage.Get("promptTokenCount").Exists() {
		thoughts := count(usage, "thoughtsTokenCount")
		r.facts.Usage = work.Usage{
			InputTokens:     count(usage, "promptTokenCount").Plus(count(usage, "toolUsePromptTokenCount")),
			OutputTokens:    count(usage, "candidatesTokenCount").Plus(thoughts),
			CachedTokens:    count(usage, "cachedContentTokenCount"),
			ReasoningTokens: thoughts,
		}
	}
	// Its embeddings count the tokens of each text.
	var embedded maybe.Int
	for _, tokens := range event.Get("predictions.#.embeddings.statistics.token_count").Array() {
		embedded = embedded.Plus(number(tokens))
	}
	r.facts.Usage.InputTokens = embedded.Or(r.facts.Usage.InputTokens)
}

func geminiPart(r *Reader, part gjson.Result) {
	// Where arguments are streamed, only a call's first part has its name.
	if name := part.Get("functionCall.name").Str; name != "" {
		r.ask(part.Get("functionCall.id").Str, name)
	}
	if !r.wantsOutput() {
		return
	}
	if part.Get("thought").Bool() {
		r.output(part.Get("text"))
	} else {
		r.answer(part.Get("text"))
	}
	r.output(part.Get("executableCode.code"), part.Get("inlineData.mimeType"))
}
