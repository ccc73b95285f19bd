package modelapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/wire/jsonscan"
)

// Interactions is Google's Interactions API, in which a conversation is a list of steps.
const Interactions API = "interactions"

var interactions = provider{
	api: Interactions, maker: "gcp.gemini",
	routes: []route{
		{suffix: "/v1beta/interactions", operation: opGenerate},
		{suffix: "/v1alpha/interactions", operation: opGenerate},
		{suffix: "/locations/global/interactions", operation: opGenerate},
	},
	request: interactionsRequest,
	knows:   knowsInteractions, reply: interactionsReply,
	skim: skimmer{output: keys("delta"), notable: keys("name", "error")},
}

func interactionsRequest(q *Request, body jsonscan.Value) {
	q.Cache = geminiCache
	q.Model = cmp.Or(q.Model, ModelName(string(body.Get("agent").Text())))
	q.Previous = keptID(string(body.Get("previous_interaction_id").Text()))
	for tool := range body.Get("tools").Each() {
		q.define(tool.Get("name").Or(tool.Get("type")).Text(), tool)
	}
	q.add(work.PartSystem, body.Get("system_instruction"))
	for step := range body.Get("input").Each() {
		q.message++
		role := step.Get("role")
		if !role.Exists() {
			interactionsStep(q, work.PartUser, step)
			continue
		}
		// Before there were steps, a turn had a role and a list of contents.
		for content := range step.Get("content").Each() {
			interactionsStep(q, partOf(role), content)
		}
	}
}

// interactionsStep lists a step. Bare content belongs to the given part.
func interactionsStep(q *Request, part string, step jsonscan.Value) {
	switch kind := string(step.Get("type").Text()); {
	case kind == "function_call":
		q.call(step.Get("id").Text(), step.Get("name").Text(), step)
	case kind == "function_result":
		q.result(step.Get("call_id").Text(), step.Get("name").Text(), step)
	case kind == "user_input":
		q.add(work.PartUser, step.Get("content"))
	case kind == "system_input":
		q.add(work.PartSystem, step.Get("content"))
	case kind == "model_output", kind == "thought", strings.HasSuffix(kind, "_call"), strings.HasSuffix(kind, "_result"):
		q.add(work.PartAssistant, step)
	default:
		q.add(part, step)
	}
}

func knowsInteractions(event gjson.Result) bool {
	kind := event.Get("event_type").Str
	return strings.HasPrefix(kind, "interaction.") && event.Get("interaction").IsObject() ||
		kind == "step.delta" && event.Get("delta").IsObject() ||
		event.Get("object").Str == "interaction" || event.Get("usage.total_input_tokens").Exists() ||
		event.Get("status").Exists() && event.Get("created").Exists() && event.Get("id").Exists() &&
			(event.Get("model").Exists() || event.Get("agent").Exists())
}

func interactionsReply(r *Reader, event gjson.Result) {
	switch event.Get("event_type").Str {
	case "":
		endInteraction(r, event)
		r.facts.Queued = isQueued(event.Get("status"))
		r.facts.Finished = !r.facts.Queued
	case "interaction.created", "interaction.start":
		r.noteModel(event, "interaction.model")
		r.facts.ID = keptID(event.Get("interaction.id").Str)
	case "step.start":
		interactionsOutput(r, event.Get("step"))
	case "step.delta", "content.delta":
		interactionsOutput(r, event.Get("delta"))
	case "interaction.completed", "interaction.complete", "interaction.requires_action", "interaction.failed":
		endInteraction(r, event.Get("interaction"))
	}
}

// interactionsOutput reads a step or a piece of one. A stream may list each step again at its end.
func interactionsOutput(r *Reader, step gjson.Result) {
	id := step.Get("id").Str
	if step.Get("type").Str == "function_call" {
		if id == "" || !slices.ContainsFunc(r.facts.Tools, func(known Tool) bool { return known.ID == id }) {
			r.ask(id, step.Get("name").Str)
		}
	} else if r.wantsOutput() {
		r.output(gjson.GetMany(step.Raw, "text", "content.text", "content.0.text", "arguments", "data")...)
	}
}

func endInteraction(r *Reader, interaction gjson.Result) {
	r.facts.Finished = true
	r.noteModel(interaction, "model")
	r.facts.ID = cmp.Or(keptID(interaction.Get("id").Str), r.facts.ID)
	for _, key := range []string{"steps", "outputs"} {
		for _, step := range interaction.Get(key).Array() {
			r.facts.OutputBytes += len(step.Raw)
			interactionsOutput(r, step)
		}
	}
	status := interaction.Get("status")
	r.finish(status)
	if status.Str == "failed" {
		r.fail(interaction.Get("errors.0"))
	}
	usage := interaction.Get("usage")
	thoughts := count(usage, "total_thought_tokens")
	r.facts.Usage = work.Usage{
		InputTokens:     count(usage, "total_input_tokens").Plus(count(usage, "total_tool_use_tokens")),
		OutputTokens:    count(usage, "total_output_tokens").Plus(thoughts),
		CachedTokens:    count(usage, "total_cached_tokens"),
		ReasoningTokens: thoughts,
	}
}
