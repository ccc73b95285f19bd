package modelapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/smithy-go/eventstream"

	"github.com/stagebar/stagebar/internal/mock"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

func TestRoutes(t *testing.T) {
	const vertex = "/v1/projects/p/locations/l/publishers/"
	for path, want := range map[string]string{
		"/openai/deployments/d/chat/completions/":           "openai chat",
		"/api/embeddings":                                   "ollama embeddings",
		"/v1/responses/compact":                             "responses chat",
		"/v1internal:streamGenerateContent":                 "gemini generate_content",
		vertex + "google/models/e:predict":                  "gemini embeddings e",
		vertex + "google/models/imagen-4:predict":           "gemini generate_content imagen-4",
		vertex + "anthropic/models/c@1:streamRawPredict":    "anthropic chat c@1",
		"/model/arn:aws:bedrock:r:1:profile/p/converse":     "bedrock chat arn:aws:bedrock:r:1:profile/p",
		"/model/amazon.titan-embed-text-v2:0/invoke":        "bedrock embeddings amazon.titan-embed-text-v2:0",
		vertex + "anthropic/models/count-tokens:rawPredict": "",
		"/v1/messages/count_tokens":                         "",
		"/functions/f/invoke":                               "",
	} {
		route := modelapi.RouteOf(path)
		testkit.Equal(t, strings.TrimSpace(fmt.Sprint(route.API, " ", route.Operation, " ", route.Model)), want)
	}
}

// describe lists what a reply's facts hold, beyond its first token.
func describe(f modelapi.Facts) string {
	var parts []string
	u := f.Usage
	for _, part := range [][2]string{
		{"in", u.InputTokens.String()}, {"out", u.OutputTokens.String()}, {"cached", u.CachedTokens.String()},
		{"written", u.CacheWriteTokens.String()},
		{"reasoning", u.ReasoningTokens.String()}, {"error", f.Error},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	if f.ServerTime.Known() {
		parts = append(parts, time.Duration(f.ServerTime.N()).String())
	}
	for _, tool := range f.Tools {
		parts = append(parts, tool.Name+"#"+tool.ID)
	}
	if !f.Finished {
		parts = append(parts, "unfinished")
	}
	return strings.Join(parts, ", ")
}

func awsException(name string) string {
	var frame strings.Builder
	_ = eventstream.NewEncoder().Encode(&frame, eventstream.Message{Headers: eventstream.Headers{
		{Name: ":exception-type", Value: eventstream.StringValue(name)},
		{Name: ":message-type", Value: eventstream.StringValue("exception")},
	}})
	return frame.String()
}

func toolPieces(pieces ...string) string {
	for i, piece := range pieces {
		pieces[i] = `{"choices":[{"delta":{"tool_calls":[` + piece + `]}}]}`
	}
	return sse(append(pieces, "[DONE]")...)
}

const metrics = `"amazon-bedrock-invocationMetrics":{"inputTokenCount":5,"outputTokenCount":2,"invocationLatency":40}`

var figures = []struct{ name, body, want string }{
	{
		"a numeric code",
		sse(`{"choices":[{"delta":{"content":"a"}}]}`, `{"choices":[{"delta":{}}],"error":{"code":502}}`),
		"error 502, unfinished",
	},
	{
		"groq",
		sse(`{"choices":[{"delta":{},"finish_reason":"stop"}],` +
			`"x_groq":{"usage":{"prompt_tokens":5,"queue_time":0.1,"total_time":0.25}}}`),
		"in 5, 350ms",
	},
	{
		"llama.cpp",
		`{"choices":[{"message":{},"finish_reason":"stop"}],"timings":{"cache_n":3,"prompt_ms":1.5,"predicted_ms":2},` +
			`"usage":{"prompt_tokens":5}}`,
		"in 5, cached 3, 3.5ms",
	},
	{
		"tools in turn",
		toolPieces(`{"index":0,"id":"a","function":{"name":"ls"}}`, `{"index":1,"id":"b","function":{"name":"cat"}}`,
			`{"index":0,"function":{"arguments":"{}"}}`),
		"ls#a, cat#b",
	},
	{
		"tools that share an index",
		toolPieces(`{"index":0,"id":"a","function":{"name":"ls"}}`, `{"index":0,"id":"b","function":{"name":"ls"}}`),
		"ls#a, ls#b",
	},
	{"tools with no index or id", toolPieces(`{"function":{"name":"ls"}}`, `{"function":{"name":"ls"}}`), "ls#, ls#"},
	{
		"a name that is repeated",
		toolPieces(`{"index":0,"id":"a","function":{"name":"ls"}}`, `{"index":0,"id":"a","function":{"name":"ls"}}`),
		"ls#a",
	},
	{
		"a name in parts",
		toolPieces(`{"index":0,"id":"a","function":{"name":"read"}}`, `{"index":0,"function":{"name":"_file"}}`),
		"read_file#a",
	},
	{
		"a whole message's tools",
		`{"choices":[{"message":{"tool_calls":[{"id":"a","function":{"name":"ls"}},{"id":"b","custom":{"name":"sh"}}]},` +
			`"finish_reason":"tool_calls"}]}`,
		"ls#a, sh#b",
	},
	{
		"spaces around colons",
		sse(`{"choices": [{"delta": {"content": "a"}, "finish_reason": null}]}`,
			`{"choices": [{"delta": {}, "finish_reason": "stop"}]}`),
		"",
	},

	{"anthropic: compaction", `{"type":"message","stop_reason":"end_turn",` +
		`"usage":{"input_tokens":100,"output_tokens":7,"output_tokens_details":{"thinking_tokens":5},` +
		`"iterations":[{"type":"compaction","input_tokens":9000,"output_tokens":3000},` +
		`{"type":"message","input_tokens":100,"output_tokens":7}]}}`, "in 9100, out 3007, reasoning 5"},
	{"anthropic: the server's own tools", `{"type":"message",` +
		`"content":[{"type":"server_tool_use","id":"a","name":"web_search"},{"type":"tool_use","id":"b","name":"ls"}],` +
		`"stop_reason":"tool_use","usage":{"input_tokens":1}}`, "in 1, ls#b"},

	{
		"responses: compaction",
		`{"object":"response.compaction","usage":{"input_tokens":9000,"output_tokens":500}}`,
		"in 9000, out 500",
	},
	{"responses: queued", `{"object":"response","status":"queued","usage":null}`, "unfinished"},
	{"responses: kinds of tool",
		`{"object":"response","output":[{"type":"web_search_call","id":"w"},{"type":"shell_call","call_id":"a"},` +
			`{"type":"function_call","call_id":"b","namespace":"mcp__docs","name":"find"}]}`, "shell#a, mcp__docs__find#b"},

	{"gemini: counts before the end", sse(`{"candidates":[{"content":{"parts":[{"text":"a"}]}}]}`,
		`{"candidates":[{"content":{"parts":[{"text":"b"}]}}],"usageMetadata":{"promptTokenCount":9,`+
			`"candidatesTokenCount":2}}`, `{"candidates":[{"finishReason":"STOP"}]}`), "in 9, out 2"},
	{
		"vertex embeddings",
		`{"predictions":[{"embeddings":{"statistics":{"token_count":60}}},{"embeddings":{"statistics":{"token_count":40}}}]}`,
		"in 100, unfinished",
	},
	{"interactions", `{"status":"requires_action","steps":[{"type":"function_call","id":"a","name":"ls"}],` +
		`"usage":{"total_input_tokens":9,"total_output_tokens":2,"total_thought_tokens":3,"total_cached_tokens":4}}`,
		"in 9, out 5, cached 4, reasoning 3, ls#a"},
	{"ollama", `{"model":"m","done":true,"total_duration":5000000}`, "5ms"},

	{"converse", `{"output":{"message":{"content":[{"toolUse":{"toolUseId":"a","name":"ls"}}]}},"stopReason":"tool_use",` +
		`"usage":{"inputTokens":1,"outputTokens":2,"cacheReadInputTokens":30,"cacheWriteInputTokens":400},` +
		`"metrics":{"latencyMs":40}}`, "in 431, out 2, cached 30, written 400, 40ms, ls#a"},
	{
		"bedrock: an exception",
		mock.AWSEvent("contentBlockDelta", `{"contentBlockIndex":0,"delta":{"text":"a"}}`) +
			awsException("throttlingException"),
		"error throttlingException, unfinished",
	},
	{
		"bedrock: llama",
		mock.AWSChunk(`{"generation":"a","generation_token_count":1}`) +
			mock.AWSChunk(`{"generation":"","stop_reason":"stop",`+metrics+`}`),
		"in 5, out 2, 40ms",
	},
	{"bedrock: nova",
		mock.AWSChunk(`{"contentBlockStart":{"contentBlockIndex":0,"start":{"toolUse":{"toolUseId":"a","name":"ls"}}}}`) +
			mock.AWSChunk(`{"metadata":{"usage":{"inputTokens":5,"outputTokens":2}},`+metrics+`}`), "in 5, out 2, 40ms, ls#a"},
}

func TestFiguresAndTools(t *testing.T) {
	for _, c := range figures {
		t.Run(c.name, func(t *testing.T) {
			for _, step := range []int{1, 5, len(c.body)} {
				testkit.Equal(t, describe(read(c.body, "", step)), c.want)
			}
		})
	}
}

func TestFiguresInHeaders(t *testing.T) {
	for want, header := range map[string]http.Header{
		"120.5ms":     {"Server-Timing": {`db;dur=53, cache;desc="hit"`, "total; dur=120.5"}},
		"7ms":         {"X-Envoy-Upstream-Service-Time": {"9"}, "Openai-Processing-Ms": {"7"}},
		"in 5, out 2": {"X-Amzn-Bedrock-Input-Token-Count": {"5"}, "X-Amzn-Bedrock-Output-Token-Count": {"2"}},
		"": {
			"Openai-Processing-Ms": {"-1"}, "X-Envoy-Upstream-Service-Time": {"soon"}, "Server-Timing": {"a;dur=1e99"},
		},
	} {
		testkit.Equal(t, describe(modelapi.Facts{Finished: true, Figures: modelapi.FiguresIn(header)}), want)
	}
}

func TestAReadersPanicOnlyCostsTheFigures(t *testing.T) {
	modelapi.BreakChat(t)
	body := `data: {"choices":[{"delta":{}}],"usage":{"prompt_tokens":1}}`
	for name, facts := range map[string]modelapi.Facts{
		"twice":   read(body+"\n\n"+body, "", 9),
		"once":    read(body, "", 9),
		"gzipped": read(zipped(body+"\n\n"), "gzip", 9),
	} {
		if !facts.Abandoned {
			t.Errorf("%s: the reading was not abandoned: %+v", name, facts)
		}
	}
}
