package scrub_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/scrub"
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

func TestKeysThatHoldSomethingPrivate(t *testing.T) {
	for key := range strings.FieldsSeq(`auth JWT db.connection_string ConnectionString aws.accessKeyId APIKey sentry.dsn refresh_token
		http.request.header.x-request-id user.name enduser.id file_name cwd search.queries llm.replies chat.history genkit:output`) {
		for _, value := range []string{"x", "123456"} {
			if got := cleanAttribute(key, value); got != removed {
				t.Errorf("%s is %q", key, got)
			}
		}
	}
}

func TestWhatTheFiguresNeedStays(t *testing.T) {
	for key, value := range map[string]string{
		"gen_ai.usage.prompt_tokens": "100", "llm.token_count.completion": "7", "ai.response.msToFirstChunk": "1.5",
		"langfuse.observation.usage_details":         `{"input":100,"details":{"cached":7}}`,
		"langfuse.observation.completion_start_time": `"2026-01-01T00:00:00Z"`,
		"metadata.streaming":                         "true", "genkit:metadata:subtype": "model", "gen_ai.system": "openai",
		"gen_ai.response.finish_reasons": `["stop"]`, "gen_ai.tool.call.id": "toolu_01A09q90qw90lq917835lq9x7Kq2mZ9aB4c",
		"gen_ai.request.model": "/home/me/Llama-3-8B-Instruct-Q4_K_M.gguf", "model": "vertex:claude-3-5-sonnet@20240620",
		"llm.model_name": "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-v1:0",
		"tool_name":      "mcp__files__read_file", "tool.name": "token:refresh", "gen_ai.tool.name": "hf_hub_download",
		"url.full":             "https://host/v1beta/models/gemini-2.5-pro:streamGenerateContent",
		"url.path":             "/model/anthropic.claude-3-5-sonnet-20241022-v2:0/converse-stream",
		"http.url":             "http://[::1]:80/@scope/package",
		"vcs.revision":         "f89955e1c0ffee2d3b4a5968778695a4b3c2d1e0",
		"stagebar.folder.name": "secret/", "stagebar.process.name": "git add", "stagebar.prompt.break": "message 3",
		"stagebar.setting.noted.ignore_rules": strings.Repeat(".gitignore: /build?\n", 100),
	} {
		testkit.Equal(t, cleanAttribute(key, value), value)
	}
}

// texts are judged alike in a span's name, and under a key that says nothing.
var texts = map[string]string{
	"GET https://me:pw@host/a?key=x y":                "GET https://host/a",
	"postgres://me:p#a/ss@db:5432/app":                "postgres://db:5432/app",
	"https://host:80?to=a@b.org&k=x":                  "https://host:80",
	"open me:pw@tcp(db:3306)/app":                     "open tcp(db:3306)/app",
	"host.example/x?key=abc":                          "host.example/x",
	"GET /search?anything":                            "GET /search",
	"POST /bot123456:AAHdqTcvCH1vGWJxfSe/send":        "POST /REDACTED/send",
	"https://hooks.example/T0/x7Kq2mZ9aB4cD5eF6gH":    "https://hooks.example/T0/REDACTED",
	"PGPASSWORD=hunter2 psql":                         "PGPASSWORD=REDACTED psql",
	"login --password hunter2 now":                    "login --password REDACTED now",
	"curl -H Authorization: Bearer abc.def":           "curl -H Authorization: REDACTED",
	`set "api_key": "a b"`:                            `set "api_key": REDACTED`,
	"use sk-ant-api03-abcdefghijklmnop":               "use REDACTED",
	"ghp_abcdef123456 or AKIAIOSFODNN7EXAMPLE":        "REDACTED or REDACTED",
	"as eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln":    "as REDACTED",
	"with x7Kq2mZ9aB4cD5eF6gH7iJ8kL9mN0oP1q":          "with REDACTED",
	"curl -u me:pw -H x-api-key:abc":                  "curl -u me:REDACTED -H x-api-key:REDACTED",
	"mysql -uroot -phunter2 db":                       "mysql -uroot -pREDACTED db",
	"password:hunter2 password:reset":                 "password:REDACTED password:reset",
	"Basic dXNlcjpwYXNzd29yZA== Basic Authentication": "Basic REDACTED Basic Authentication",
	"me:p@ss@db vertex:claude@latest":                 "db vertex:claude@latest",
	"mail ann@example.org":                            "mail REDACTED",
	`read /home/ann/plan.md C:\Users\ann\a`:           "read REDACTED REDACTED",
	"codex_core::auth::refresh task-1234567 sk-learn": "codex_core::auth::refresh task-1234567 sk-learn",
}

func TestTextIsJudgedWhereverItStands(t *testing.T) {
	for text, want := range texts {
		testkit.Equal(t, cleanName(text), want)
		testkit.Equal(t, cleanAttribute("step", text), want)
		testkit.Equal(t, cleanName(want), want) // so a saved run reads back the same
	}
}

func TestFreeTextGoes(t *testing.T) {
	const task = "Please fix the failing test in our billing service before the release on Friday"
	for _, text := range []string{task, "two\nlines", `{"q":"x"}`, strings.Repeat("語", 100)} {
		testkit.Equal(t, cleanAttribute("step", text), "REDACTED")
	}
	testkit.Equal(t, cleanName("agent: "+task), "agent: Please ...")
}

func TestEveryPartOfASpanIsCleaned(t *testing.T) {
	traces, span := oneSpan()
	span.TraceState().FromRaw("vendor=CANARY,ot=th:8")
	span.Attributes().PutEmptyBytes("blob").FromRaw([]byte("CANARY"))
	span.Attributes().PutInt("pin", 987654)
	span.Attributes().PutEmptySlice("steps").AppendEmpty().SetEmptyMap().PutStr("password", "CANARY")
	span.Attributes().PutStr("stagebar.setting.db", "postgres://me:CANARY@db")
	span.Events().AppendEmpty().SetName("First Token Stream Event")
	scrub.Traces(traces)
	text, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
	testkit.Must(t, err)
	testkit.Lacks(t, string(text), "CANARY", "Q0FOQVJZ", "987654")
	testkit.Has(t, string(text), `"ot=th:8"`, "First Token Stream Event")
}

func FuzzASecretGoesWhateverSurroundsIt(f *testing.F) {
	for text := range texts {
		f.Add("step", text, text)
	}
	f.Add("stagebar.x", "", "")
	f.Add("tool.name", "\xff", "@")
	f.Fuzz(func(t *testing.T, key, before, after string) {
		const canary = "Zq9CANARY"
		if strings.Contains(before+after, canary) {
			t.Skip()
		}
		for _, secret := range []string{"https://me:" + canary + "@host/", "https://host/?key=" + canary, "sk-" + canary + "0123"} {
			text := before + " " + secret + " " + after
			for _, cleaned := range []string{cleanName(text), cleanAttribute(key, text)} {
				if strings.Contains(cleaned, canary) || utf8.ValidString(text) && !utf8.ValidString(cleaned) {
					t.Fatalf("%q became %q", text, cleaned)
				}
			}
		}
	})
}
