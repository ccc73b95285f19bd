package dialect_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/ingest/scrub"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

// sketch makes a span of one second from its name and lines of KEY=VALUE. A value
// that looks like a number becomes one, unless it is in quotes.
func sketch(service, name string, attributes ...string) (ptrace.Traces, ptrace.Span) {
	traces := ptrace.NewTraces()
	resource := traces.ResourceSpans().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", service)
	otlp := resource.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	otlp.SetName(name)
	otlp.SetStartTimestamp(at(0))
	otlp.SetEndTimestamp(at(time.Second))
	put(otlp.Attributes(), attributes...)
	return traces, otlp
}

func at(offset time.Duration) pcommon.Timestamp {
	return pcommon.NewTimestampFromTime(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(offset))
}

func put(into pcommon.Map, attributes ...string) {
	for pair := range strings.FieldsSeq(strings.Join(attributes, " ")) {
		key, value, _ := strings.Cut(pair, "=")
		if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			into.PutInt(key, n)
		} else if f, err := strconv.ParseFloat(value, 64); err == nil {
			into.PutDouble(key, f)
		} else {
			into.PutStr(key, strings.Trim(value, `"`))
		}
	}
}

// describe lists what is known of the only span.
func describe(traces ptrace.Traces) string {
	s := dialect.Read(traces).Spans[0]
	facts := s.Facts()
	parts := []string{s.Kind.String(), s.Stage.String(), facts.Model}
	if s.Kind == work.ToolCall {
		parts = append(parts, s.Name)
	}
	add := func(label string, n maybe.Int, unit int64) {
		if n.Known() {
			parts = append(parts, fmt.Sprint(label, "=", n.N()/unit))
		}
	}
	add("in", facts.InputTokens, 1)
	add("out", facts.OutputTokens, 1)
	add("cached", facts.CachedTokens, 1)
	add("written", facts.CacheWriteTokens, 1)
	add("thought", facts.ReasoningTokens, 1)
	add("byte", facts.Until(work.FirstByte), 1e6)
	add("token", facts.Until(work.FirstToken), 1e6)
	add("asked", facts.ToolsAsked, 1)
	for _, flag := range []struct {
		span.Flags
		name string
	}{
		{span.Embeds, "embeds"}, {span.Agent, "agent"}, {span.TellsUsage, "tells"}, {span.OmitsReasoning, "omits"},
		{span.Failed, "failed"},
	} {
		if s.Has(flag.Flags) {
			parts = append(parts, flag.name)
		}
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

// expect checks a span as it came, and as it is once cleaned for a run folder.
func expect(t *testing.T, traces ptrace.Traces, want string) {
	t.Helper()
	testkit.Equal(t, describe(traces), want)
	scrub.Traces(traces)
	testkit.Equal(t, "cleaned: "+describe(traces), "cleaned: "+want)
}

func TestProducers(t *testing.T) {
	const (
		chat  = "gen_ai.operation.name=chat gen_ai.request.model=m "
		model = "gen_ai.request.model=m "
		used  = "gen_ai.usage.input_tokens=100 gen_ai.usage.output_tokens=7 "
	)
	for _, c := range []struct{ what, service, name, attributes, want string }{
		{"the conventions", "", "chat m",
			chat + used + "gen_ai.usage.cache_read.input_tokens=60 gen_ai.usage.cache_write.input_tokens=5 " +
				"gen_ai.usage.reasoning.output_tokens=2 gen_ai.response.time_to_first_chunk=0.4",
			"model wire m in=100 out=7 cached=60 written=5 thought=2 token=400"},
		{"an operation of its own", "", "x", "gen_ai.operation.name=ponder " + model + used, "model wire m in=100 out=7"},
		{"an operation of its own with no usage", "", "x", "gen_ai.operation.name=ponder " + model, ""},
		{"only a model's name", "", "auth", model, ""},
		{"a database's span with a model's name", "", "redis", model + used + "db.system.name=redis", ""},
		{"a stream that reports no usage", "", "x", model + "gen_ai.response.id=r1", "model wire m"},
		{"counting tokens", "", "messages.countTokens", model + used, ""},
		{"an agent that repeats a total", "", "a", "gen_ai.operation.name=invoke_agent " + model + used, "agent"},
		{"an agent from before operations", "", "a", "gen_ai.agent.name=a " + model + used, "agent"},
		{"a cache that is larger than the input", "", "c", chat + used + "gen_ai.usage.cache_read_input_tokens=900",
			"model wire m in=1000 out=7 cached=900"},
		{"a total with room for the cache", "", "c",
			chat + used + "gen_ai.usage.cache_read_input_tokens=60 gen_ai.usage.total_tokens=167",
			"model wire m in=160 out=7 cached=60"},
		{"a total with none", "", "c", chat + used + "gen_ai.usage.cache_read_input_tokens=60 " +
			"gen_ai.usage.total_tokens=107", "model wire m in=100 out=7 cached=60"},
		{"a final answer", "", "c", chat + `gen_ai.response.finish_reasons=["stop"]`, "model wire m asked=0"},
		{"a request for tools", "", "c", chat + `gen_ai.response.finish_reasons=["tool_calls"]`, "model wire m asked=1"},
		{"Gemini's STOP, which may be either", "", "c", chat + `gen_ai.response.finish_reasons=["STOP"]`, "model wire m"},
		{"a tool called read in any program", "", "execute_tool read",
			"gen_ai.operation.name=execute_tool", "tool pack read"},
		{"a tool called create, which may create anything", "", "execute_tool create",
			"gen_ai.operation.name=execute_tool", "tool tool create"},

		{"Strands, in milliseconds", "", "chat", chat + "gen_ai.server.time_to_first_token=400", "model wire m token=400"},
		{"the same name, in seconds", "", "chat", chat + "gen_ai.server.time_to_first_token=0.4", "model wire m token=400"},
		{"vLLM", "", "llm_request", "gen_ai.usage.prompt_tokens=100 gen_ai.latency.time_to_first_token=0.4",
			"model wire in=100 token=400"},
		{"LiteLLM's embeddings", "", "litellm_request", "gen_ai.operation.name=aembedding " + model, "model wire m embeds"},
		{"Semantic Kernel", "", "chat.completions m", "gen_ai.operation.name=chat.completions " + model +
			"gen_ai.response.prompt_tokens=16 gen_ai.response.completion_tokens=28", "model wire m in=16 out=28"},
		{"Spring AI, whose counts are text", "", "chat m", chat + `gen_ai.usage.input_tokens="100"`, "model wire m in=100"},
		{"Spring AI's tool", "", "tool_call w",
			"gen_ai.operation.name=framework spring.ai.kind=tool_call spring.ai.tool.definition.name=w", "tool tool w"},
		{"Eino", "", "OpenAIChatModel", "runinfo.component=ChatModel " + model + "gen_ai.usage.prompt_tokens=100 " +
			"gen_ai.chat_completions.streaming_time_to_first_token=0.4", "model wire m in=100 token=400"},
		{"Eino's node that passes a reply on", "", "Lambda", "runinfo.component=Lambda " + model + used, ""},
		{"Eino's tool", "", "x", "runinfo.component=Tool runinfo.name=search", "tool tool search"},
		{"OpenInference", "", "x",
			"openinference.span.kind=LLM llm.model_name=m llm.token_count.prompt=100 llm.token_count.completion=7 " +
				"llm.token_count.prompt_details.cache_read=60 llm.token_count.completion_details.reasoning=2",
			"model wire m in=100 out=7 cached=60 thought=2"},
		{"OpenLLMetry", "", "openai.chat", "llm.request.type=chat " + model, "model wire m"},
		{"OpenLLMetry's tool", "", "x.tool", "traceloop.span.kind=tool traceloop.entity.name=x", "tool tool x"},
		{"LangSmith", "", "ChatOpenAI",
			chat + used + "langsmith.span.kind=llm gen_ai.usage.input_token_details={'cache_read':60} " +
				"gen_ai.usage.output_token_details={'reasoning':2}", "model wire m in=100 out=7 cached=60 thought=2"},
		{"LangSmith's template", "", "ChatPromptTemplate", chat + "langsmith.span.kind=prompt", ""},
		{"Langfuse", "", "g", "langfuse.observation.type=generation langfuse.observation.model.name=m " +
			`langfuse.observation.usage_details={"input":40,"input_cached_tokens":30,"output":7} ` +
			"langfuse.observation.completion_start_time=2026-01-01T00:00:00.4Z", "model wire m in=70 out=7 cached=30 token=400"},
		{"Langfuse, in OpenAI's form", "", "g", "langfuse.observation.type=generation " +
			`langfuse.observation.usage_details={"prompt_tokens":40,"prompt_tokens_details":{"cached_tokens":30}}`,
			"model wire in=40 cached=30"},
		{"Genkit, whose counts are in the reply", "", "x", "genkit:metadata:subtype=model genkit:name=googleai/m " +
			`genkit:output={"message":"secret","usage":{"inputTokens":42,"outputTokens":17,"thoughtsTokens":3,` +
			`"totalTokens":62}}`,
			"model wire googleai/m in=42 out=20 thought=3"},
		{"Genkit's tool", "", "x", "genkit:metadata:subtype=tool genkit:name=w", "tool tool w"},
		{"Monocle's tool", "", "x", "span.type=agentic.tool.invocation entity.1.name=w", "tool tool w"},

		{"the AI SDK", "", "s",
			"ai.operationId=ai.streamText.doStream ai.model.id=m ai.model.provider=openai.chat ai.usage.inputTokens=100 " +
				"ai.usage.cachedInputTokens=60 ai.response.msToFirstChunk=400", "model wire m in=100 cached=60 token=400"},
		{"opencode, whose first chunk is no token", "opencode", "s",
			"ai.operationId=ai.streamText.doStream ai.response.msToFirstChunk=100", "model wire byte=100"},
		{"opencode's tool", "opencode", "t", "ai.operationId=ai.toolCall ai.toolCall.name=glob", "tool walk glob"},
		{"opencode's slow permission", "opencode", "Permission.ask", "", "wait"},
		{"Claude Code", "", "claude_code.llm_request",
			"model=m input_tokens=900 cache_read_tokens=10 cache_creation_tokens=100 output_tokens=60 " +
				"ttft_ms=115 first_content_ms=400 stop_reason=end_turn",
			"model wire m in=1010 out=60 cached=10 written=100 token=400 asked=0"},
		{"Claude Code's failure", "", "claude_code.llm_request", "success=false status_code=529", "model wire failed"},
		{"a person's decision", "", "claude_code.tool.blocked_on_user", "source=user_temporary tool_name=Bash", "wait"},
		{"a hook's decision", "", "claude_code.tool.blocked_on_user", "source=hook tool_name=Bash", ""},
		{"Qwen Code", "", "qwen-code.llm_request",
			model + "input_tokens=100 cached_input_tokens=60 output_tokens=7 thoughts_token_count=2 ttft_ms=400",
			"model wire m in=100 out=7 cached=60 thought=2 token=400"},
		{"Qwen Code's tool", "", "qwen-code.tool", "tool.name=read_file", "tool pack read_file"},
		{"the step inside it", "", "qwen-code.tool.execution", "gen_ai.tool.name=read_file", ""},
		{"Gemini CLI", "", "llm_call", "gen_ai.operation.name=llm_call gen_ai.agent.name=gemini-cli " + model + used,
			"model wire m in=100 out=7 omits"},
		{"Codex's request", "", "try_run_sampling_request", "model=m", "model wire m"},
		{"Codex's last event", "", "handle_responses", used + "codex.usage.reasoning_output_tokens=2",
			"in=100 out=7 thought=2 tells"},
		{"Codex's tool", "", "exec", "tool_name=exec tool_source=direct aborted=false", "tool tool exec"},
		{"what its script calls", "", "apply_patch", "tool_name=apply_patch tool_source=code_mode aborted=false", "apply"},
	} {
		t.Run(c.what, func(t *testing.T) {
			traces, _ := sketch(c.service, c.name, c.attributes)
			expect(t, traces, c.want)
		})
	}
}

func TestMonoclesTokensAreOnAnEvent(t *testing.T) {
	traces, otlp := sketch("", "x", "span.type=inference entity.2.name=m")
	put(otlp.Events().AppendEmpty().Attributes(), "input=secret")
	put(otlp.Events().AppendEmpty().Attributes(), "prompt_tokens=100 completion_tokens=7")
	expect(t, traces, "model wire m in=100 out=7")
}

func TestARequestThatFailedIsACallWithoutUsage(t *testing.T) {
	traces, otlp := sketch("", "messages.create", "gen_ai.request.model=m")
	otlp.SetKind(ptrace.SpanKindClient)
	otlp.Status().SetCode(ptrace.StatusCodeError)
	expect(t, traces, "model wire m failed")
}

func TestClaudeCodesAttemptsAreEvents(t *testing.T) {
	traces, otlp := sketch("", "claude_code.llm_request")
	for _, offset := range []time.Duration{time.Millisecond, 600 * time.Millisecond} {
		event := otlp.Events().AppendEmpty()
		event.SetName("gen_ai.request.attempt")
		event.SetTimestamp(at(offset))
	}
	scrub.Traces(traces)
	facts := dialect.Read(traces).Spans[0].Facts()
	testkit.Equal(t, facts.Attempts, &[]int64{int64(at(time.Millisecond)), int64(at(600 * time.Millisecond))})
	testkit.Equal(t, facts.Attempt, maybe.Of(2))
}

func TestARuleMatchesASpanOrItsTool(t *testing.T) {
	rule, err := dialect.NewRule("db.*", " Pack ")
	testkit.Must(t, err)
	traces, _ := sketch("", "x", "gen_ai.tool.name=db.query")
	dialect.Rules{rule}.Apply(traces)
	expect(t, traces, "tool pack db.query")

	_, err = dialect.NewRule("db.*", "other")
	testkit.Has(t, fmt.Sprint(err), "is no stage")
}

// Whatever a span holds, its cache is a part of its input and its reasoning of its output.
func FuzzRead(f *testing.F) {
	f.Add("chat", "gen_ai.operation.name=chat gen_ai.usage.input_tokens=1 gen_ai.usage.cache_read.input_tokens=1e17")
	f.Add("g", `langfuse.observation.type=generation langfuse.observation.usage_details={"output":1,`+
		`"output_reasoning":9,"total":3}`)
	f.Add("claude_code.llm_request", "input_tokens=-1 ttft_ms=NaN")
	f.Fuzz(func(t *testing.T, name, attributes string) {
		traces, _ := sketch("", name, attributes)
		s := dialect.Read(traces).Spans[0]
		facts := s.Facts()
		tooMuchCache := facts.InputTokens.Known() && facts.CachedTokens.N() > facts.InputTokens.N()
		tooMuchReasoning := facts.OutputTokens.Known() && facts.ReasoningTokens.N() > facts.OutputTokens.N()
		if tooMuchCache && !strings.Contains(attributes, "stagebar.") || tooMuchReasoning {
			t.Errorf("a part is larger than its whole: %+v", facts.Counts)
		}
	})
}
