package modelapi

import (
	"strings"

	"github.com/tidwall/gjson"
)

// knowsResponses knows OpenAI's Responses API.
func knowsResponses(event gjson.Result) bool {
	return strings.HasPrefix(event.Get("type").Str, "response.") || event.Get("object").Str == "response"
}

func readResponses(r *Reader, event gjson.Result) {
	switch kind := event.Get("type").Str; {
	case kind == "":
		event.Get("output").ForEach(func(_, item gjson.Result) bool {
			r.answer(item.Get(`content.#(type=="output_text").text`))
			return r.Text != nil
		})
		endResponse(r, event)
	case kind == "response.output_text.delta":
		r.answer(event.Get("delta"))
	case strings.HasSuffix(kind, ".delta"):
		r.output(event.Get("delta"))
	case kind == "response.output_item.added":
		r.output(event.Get("item.name"))
	case kind == "response.created":
		r.noteModel(event, "response.model")
	case kind == "response.completed", kind == "response.incomplete", kind == "response.failed":
		endResponse(r, event.Get("response"))
	}
}

func endResponse(r *Reader, response gjson.Result) {
	r.facts.Finished = true
	r.noteModel(response, "model")
	r.finish(response.Get("status"))
	r.finish(response.Get("incomplete_details.reason"))
	if response.Get("status").Str == "failed" {
		r.fail(response.Get("error"))
	}
	r.facts.Usage = openAIUsage(response.Get("usage"))
}
