package scrub_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/ingest/scrub"
	"github.com/stagebar/stagebar/internal/testkit"
)

func oneSpan() (ptrace.Traces, ptrace.Span) {
	traces := ptrace.NewTraces()
	return traces, traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty()
}

const removed = "(removed)"

func cleanAttribute(key, value string) string {
	traces, span := oneSpan()
	span.Attributes().PutStr(key, value)
	scrub.Traces(traces)
	if cleaned, ok := span.Attributes().Get(key); ok {
		return cleaned.Str()
	}
	return removed
}

func cleanName(name string) string {
	traces, span := oneSpan()
	span.SetName(name)
	scrub.Traces(traces)
	return span.Name()
}

func TestTheSecretsCaseLeavesNothing(t *testing.T) {
	traces, err := (&ptrace.JSONUnmarshaler{}).UnmarshalTraces([]byte(testkit.Read(t, "testdata", "secrets.json")))
	testkit.Must(t, err)
	scrub.Traces(traces)
	text, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
	testkit.Must(t, err)
	testkit.Lacks(t, string(text), "CANARY")
	testkit.Has(t, string(text), `"POST https://h.example/x"`, `"chat"`)
}

func TestTextStaysOnlyUnderAKeyThatIsKnownToBeSafe(t *testing.T) {
	for key := range strings.FieldsSeq(`auth db.connection_string refresh_token http.request.header.x-request-id user.name
		cwd genkit:output old_string code pattern q subject host.name stagebar.note a.key.invented.tomorrow`) {
		for _, value := range []string{"x", "123456", "print(x)"} {
			if got := cleanAttribute(key, value); got != removed {
				t.Errorf("%s is %q", key, got)
			}
		}
	}
}

func TestWhatTheFiguresNeedStays(t *testing.T) {
	for key, value := range map[string]string{
		"gen_ai.usage.prompt_tokens": "100", "llm.token_count.completion": "7", "ai.response.msToFirstChunk": "1.5",
		"langfuse.observation.completion_start_time": `"2026-01-01T00:00:00Z"`,
		"metadata.streaming":                         "true", "genkit:metadata:subtype": "model", "gen_ai.system": "openai",
		"gen_ai.response.finish_reasons": `["stop"]`, "gen_ai.tool.call.id": "toolu_01A09q90qw90lq917835lq9x7Kq2mZ9aB4c",
		"gen_ai.request.model": "meta-llama/Llama-3.1-8B.gguf", "model": "vertex:claude-3-5-sonnet@20240620",
		"llm.model_name": "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-v1:0",
		"tool_name":      "mcp__files__read_file", "tool.name": "token:refresh", "gen_ai.tool.name": "hf_hub_download",
		"url.full":             "https://host/v1beta/models/gemini-2.5-pro:streamGenerateContent",
		"url.path":             "/model/anthropic.claude-3-5-sonnet-20241022-v2:0/converse-stream",
		"http.url":             "http://[::1]:80/@scope/package",
		"server.address":       "api.example.com",
		"gen_ai.agent.name":    "Research Agent",
		"stagebar.folder.name": "secret/", "stagebar.process.name": "git add", "stagebar.prompt.break": "message 3",
		"stagebar.setting.noted.ignore_rules": strings.Repeat(".gitignore: /build?\n", 100),
	} {
		testkit.Equal(t, cleanAttribute(key, value), value)
	}
}

func TestASafeKeyKeepsOnlyWhatHasItsShape(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"gen_ai.tool.name", "grep -r secret src", "REDACTED"},
		{"gen_ai.request.model", "/home/me/Llama-3-8B.gguf", "Llama-3-8B.gguf"},
		{"error.type", "ValueError: no customer Ann", "ValueError REDACTED"},
		{"session.id", "ann@example.org", "REDACTED"},
		{"url.full", "https://me:pw@host/bot1:AAHdqTcvCH1vGWJxfSe/send?a=b", "https://host/REDACTED/send"},
		{"url.full", "file:///home/me/plan.md", "REDACTED"},
		{"gen_ai.response.finish_reasons", `["fix the test"]`, "REDACTED"},
		{"stagebar.setting.api_key", "hunter2", "REDACTED"},
	} {
		testkit.Equal(t, cleanAttribute(c.key, c.value), c.want)
	}
}

func TestOurOwnNamesKeepTheirWords(t *testing.T) {
	for name, want := range map[string]string{
		"git add": "git add", "execute_tool list my open issues": "execute_tool list my open issues",
		"execute_tool read /home/ann/plan.md": "execute_tool read REDACTED",
	} {
		traces, span := oneSpan()
		traces.ResourceSpans().At(0).ScopeSpans().At(0).Scope().SetName("github.com/stagebar/stagebar/otelocc")
		span.SetName(name)
		scrub.Traces(traces)
		testkit.Equal(t, span.Name(), want)
	}
}

func TestNamesOfFilesAndFoldersNeverLeave(t *testing.T) {
	traces, span := oneSpan()
	span.Attributes().PutStr("stagebar.folder.name", "CANARY/")
	resource := traces.ResourceSpans().At(0)
	resource.ScopeSpans().At(0).Spans().AppendEmpty().Attributes().PutStr("stagebar.setting.input", "/srv/CANARY")
	for key, value := range map[string]string{
		"noted.ignore_rules": ".gitignore: CANARY", "noted.tape": "CANARY (1234)", "tree": "CANARY", "prompt": "a/CANARY.md",
		"dir": "clients/CANARY", "flags": "--root /home/CANARY",
		"model": "openai/gpt-5.1", "noted.endpoint": "https://host",
	} {
		resource.Resource().Attributes().PutStr("stagebar.setting."+key, value)
	}
	scrub.Outgoing(traces)
	text, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
	testkit.Must(t, err)
	testkit.Lacks(t, string(text), "CANARY")
	testkit.Has(t, string(text), "openai/gpt-5.1", "https://host")
	testkit.Equal(t, traces.SpanCount(), 1)
}

func TestEveryPartOfASpanIsCleaned(t *testing.T) {
	traces, span := oneSpan()
	span.TraceState().FromRaw("vendor=CANARY,ot=th:8")
	span.Attributes().PutEmptyBytes("blob").FromRaw([]byte("CANARY"))
	span.Attributes().PutInt("pin", 987654)
	span.Attributes().PutInt("llm.input_ids.count", 123)
	span.Attributes().PutBool("asked to CANARY", true)
	span.Attributes().PutEmptySlice("llm.input_ids").AppendEmpty().SetInt(987654)
	span.Attributes().PutEmptySlice("steps").AppendEmpty().SetEmptyMap().PutStr("password", "CANARY")
	span.Attributes().PutStr("stagebar.setting.db", "postgres://me:CANARY@db")
	span.Events().AppendEmpty().SetName("First Token Stream Event")
	scrub.Traces(traces)
	text, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
	testkit.Must(t, err)
	testkit.Lacks(t, string(text), "CANARY", "Q0FOQVJZ", "987654")
	testkit.Has(t, string(text), `"ot=th:8"`, `"123"`, "First Token Stream Event")
}

func FuzzASecretGoesWhateverSurroundsIt(f *testing.F) {
	f.Add("url.full", "GET", "")
	f.Add("stagebar.x", "", "")
	f.Add("tool.name", "\xff", "@")
	f.Fuzz(func(t *testing.T, key, before, after string) {
		const canary = "Zq9CANARY"
		if strings.Contains(before+after, canary) {
			t.Skip()
		}
		for _, secret := range []string{
			"https://me:" + canary + "@host/", "https://host/?key=" + canary, "sk-" + canary + "0123",
		} {
			text := before + " " + secret + " " + after
			for _, cleaned := range []string{cleanName(text), cleanAttribute(key, text)} {
				if strings.Contains(cleaned, canary) || utf8.ValidString(text) && !utf8.ValidString(cleaned) {
					t.Fatalf("%q became %q", text, cleaned)
				}
			}
		}
	})
}
