package otelocc_test

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/mock"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
)

func TestEveryFormatStreamedOrNot(t *testing.T) {
	for _, c := range []struct{ path, provider string }{
		{chatPath, "openai"}, {"/v1/responses", "openai"}, {"/v1/messages", "anthropic"}, {"/api/chat", "ollama"},
		{"/api/generate", "ollama"},
		{"/v1beta/models/m:streamGenerateContent?alt=sse", "gcp.gemini"},
		{"/v1beta/models/m:streamGenerateContent", "gcp.gemini"},
		{"/v1internal:streamGenerateContent?alt=sse", "gcp.gemini"}, {"/v1beta/interactions", "gcp.gemini"},
		{"/model/m/converse", "aws.bedrock"}, {"/model/m/invoke", "aws.bedrock"},
	} {
		for _, stream := range []bool{true, false} {
			t.Run(fmt.Sprint(c.path, stream), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					model := mock.New(mock.Config{FirstToken: 300 * ms, TokenRate: 100, Tokens: 11})
					r := newRig(t, testkit.Pipes(t, model), "http://stub")
					body := fmt.Sprintf(`{"model":"m","stream":%v,"stream_options":{"include_usage":true}}`, stream)
					text, input := r.fetch(t.Context(), c.path, body), len(body)/4+1
					testkit.Equal(t, r.Metric("gen_ai.client.token.usage", ""), int64(input+11))
					testkit.Equal(t, r.Metric("gen_ai.client.operation.duration", ""), 1)
					testkit.Equal(t, r.Metric("gen_ai.client.operation.time_to_first_chunk", "") == 1, stream)

					r.calls().Only(t).Want(t, "kind", "model", "model", "m", "status", "ok",
						"total_ms", "400.000", "streamed", fmt.Sprint(stream),
						"first_token_ms", map[bool]string{true: "300.000"}[stream],
						"input_tokens", fmt.Sprint(input), "output_tokens", "11",
						"bytes_in", fmt.Sprint(len(text)))
					testkit.Has(t, r.Text("trace.jsonl"), `provider.name","value":{"stringValue":"`+c.provider,
						"gen_ai.response.finish_reasons")
				})
			})
		}
	}
}

func TestRecordedRepliesPassUnchanged(t *testing.T) {
	for name, tokens := range map[string][2]string{
		"chat-nonstream": {"30", "3"}, "chat-stream-usage": {"30", "3"}, "chat-stream": {"", ""},
		"messages-stream": {"30", "3"}, "responses-stream": {"30", "3"},
	} {
		t.Run(name, func(t *testing.T) {
			body := testkit.Read(t, "testdata", "llama-"+name+".body")
			r := onSocket(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
			testkit.Equal(t, r.fetch(t.Context(), "/a/gateways/own/path", "{}"), body)
			r.calls().Only(t).Want(t, "kind", "model", "status", "ok", "model", "tiny",
				"input_tokens", tokens[0], "output_tokens", tokens[1])
		})
	}
}

func TestAGzipStreamThatTheAgentAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testkit.Pipes(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			zip := gzip.NewWriter(w)
			defer zip.Close()
			for _, event := range []string{token, finished + done} {
				time.Sleep(10 * ms)
				_, _ = io.WriteString(zip, event)
				_ = zip.Flush()
				flush(w, "")
			}
		})), "http://stub")
		testkit.Equal(t, r.fetch(t.Context(), chatPath, "", "Accept-Encoding", "gzip")[:2], "\x1f\x8b")
		r.calls().Only(t).Want(t, "status", "ok", "first_token_ms", "10.000", "total_ms", "20.000")
	})
}

func TestWithoutGenAIBesideTheAgentsOwnSpan(t *testing.T) {
	r := onSocket(t, mock.New(mock.Config{}).ServeHTTP, otelocc.WithoutGenAI())
	ctx, span := r.Tracer.Start(t.Context(), "chat m", trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "chat"), attribute.Int("gen_ai.usage.input_tokens", 77)))
	r.fetch(ctx, chatPath, `{"stream":true}`)
	span.End()
	testkit.Equal(t, r.Metric("gen_ai.client.operation.duration", ""), 0)
	r.calls().Only(t).Want(t, "kind", "model", "input_tokens", "77", "streamed", "true", "name", "chat m")
	testkit.Lacks(t, r.Text("trace.jsonl"), "gen_ai.provider.name")
}

type sdkError struct{ text string }

func (e *sdkError) Error() string { return e.text }

func TestNoSecretIsRecorded(t *testing.T) {
	var seen *http.Request
	r := onSocket(t, func(w http.ResponseWriter, req *http.Request) {
		seen = req
		w.Header().Set("X-Secret", "CANARY-reply-header")
		if req.URL.Path == "/abort" {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, "CANARY-not-http\r\n\r\n")
			_ = conn.Close()
			return
		}
		flush(w, `data: {"choices":[{"delta":{"content":"CANARY-reply"},"finish_reason":"CANARY-1 x"}]}`+"\n\n")
		flush(w, `data: {"error":{"message":"CANARY-error","type":"CANARY-2"}}`+"\n\n")
	}, otelocc.WithPropagators(propagation.TraceContext{}))
	// What would be forwarded, before anything is left out of the local file.
	spans := tracetest.NewSpanRecorder()
	r.Traces.RegisterSpanProcessor(spans)
	r.url = "http://CANARY-user:CANARY-password@" + r.url[len("http://"):]

	_, err := r.post(t.Context(), "/abort?key=CANARY-query", "")
	testkit.Has(t, fmt.Sprint(err), "CANARY-query", "CANARY-not-http")
	for _, cause := range []error{
		err, &sdkError{"CANARY-sdk"}, fmt.Errorf("CANARY-wrap: %w", errors.New("CANARY")), &url.Error{URL: "CANARY"},
	} {
		_, call := r.tool(t.Context(), "search")
		call.SetError(cause)
		call.End()
	}
	r.fetch(t.Context(), chatPath+"?key=CANARY-query#CANARY-fragment", `{"model":"m","messages":"CANARY-prompt"}`,
		"X-Api-Key", "CANARY-key", "User-Agent", "CANARY-agent", "X-Stainless-Retry-Count", "CANARY")

	testkit.Lacks(t, fmt.Sprintf("%+v %+v", tracetest.SpanStubsFromReadOnlySpans(spans.Ended()), r.Collect()), "CANARY")
	testkit.Equal(t, r.calls().Where("kind", "tool").Column("error")[1:],
		[]string{"*otelocc_test.sdkError", "_OTHER", "_OTHER"})
	user, password, _ := seen.BasicAuth()
	testkit.Equal(t, []string{seen.URL.RawQuery, seen.Header.Get("X-Api-Key"), user, password},
		[]string{"key=CANARY-query", "CANARY-key", "CANARY-user", "CANARY-password"})
	child := spans.Ended()[len(spans.Ended())-2].SpanContext()
	testkit.Equal(t, seen.Header.Get("Traceparent"), fmt.Sprintf("00-%s-%s-01", child.TraceID(), child.SpanID()))
}
