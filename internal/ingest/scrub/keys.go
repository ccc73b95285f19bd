package scrub

import (
	"strings"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/ingest/scrub/redact"
	"github.com/stagebar/stagebar/internal/names"
)

// shape is what the text under a key is meant to be.
type shape uint8

const (
	unsafe  shape = iota // anything at all, so no text is kept
	secret               // a credential, so no number is kept either
	name                 // of a tool, a service, a kind or a state; or a number as text
	model                // a model's name
	id                   // which may look random
	address              // a URL, or its path
	instant              // a time of day
	given                // a name that the user gave to stagebar's API, or a program's
	own                  // stagebar wrote it
	setting              // the user gave it to stagebar
)

// safeKeys are the attributes whose text is kept. Those that a dialect reads are kept
// as names without being listed.
var safeKeys = byKey(map[shape]string{
	name: `service.name service.namespace service.version deployment.environment deployment.environment.name
		telemetry.sdk.name telemetry.sdk.language telemetry.sdk.version telemetry.distro.name telemetry.distro.version
		os.type host.arch process.runtime.name process.runtime.version otel.scope.name otel.scope.version
		url.scheme network.protocol.name network.protocol.version network.transport network.type network.peer.address
		rpc.system rpc.system.name rpc.service rpc.method db.operation db.operation.name messaging.system exception.type
		code.function code.function.name code.namespace mcp.method.name mcp.protocol.version
		gen_ai.system gen_ai.provider.name gen_ai.output.type gen_ai.tool.type gen_ai.workflow.name
		llm.system llm.provider ai.telemetry.functionId genkit:type link.type link.kind
		decision speed llm_request.context github.copilot.permission.result`,
	model: `gen_ai.request.model gen_ai.response.model model ai.model.id ai.response.model llm.model_name
		embedding.model_name langfuse.observation.model.name qwen-code.model`,
	id: `service.instance.id session.id gen_ai.conversation.id gen_ai.agent.id gen_ai.response.id gen_ai.tool.call.id
		ai.response.id ai.toolCall.id tool_use_id agent_id thread.id request_id client_request_id`,
	address: `url.full url.path url.template http.route http.url http.target`,
	instant: `langfuse.observation.completion_start_time`,
})

func byKey(lists map[shape]string) map[string]shape {
	shapes := map[string]shape{}
	for s, list := range lists {
		for key := range strings.FieldsSeq(list) {
			shapes[key] = s
		}
	}
	return shapes
}

func shapeOf(key string) shape {
	if s, listed := safeKeys[key]; listed {
		return s
	}
	switch {
	case strings.HasPrefix(key, names.SettingPrefix):
		return setting
	case strings.HasPrefix(key, "stagebar.") && dialect.Reads(key):
		return own
	case dialect.Reads(key):
		return name
	case !redact.IsID(key), redact.NamesSecret(key) && !strings.Contains(key, "first_token"):
		return secret // A key can be text itself, as when a producer flattens a tool's arguments.
	}
	return unsafe
}
