package call_test

import (
	"context"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/stagebar/stagebar/internal/instrument"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/internal/wire/call"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

const (
	asking    = `{"type":"response.create","input":"task"}`
	asks      = `{"type":"response.completed","response":{"output":[{"type":"function_call","call_id":"a","name":"ls"}]}}`
	answering = `{"type":"response.create","input":[{"type":"function_call_output","call_id":"a"}]}`
)

func target() call.Target {
	return call.Target{URL: &url.URL{Host: "model"}, Route: modelapi.RouteOf("/v1/responses"), Start: time.Now()}
}

func record(processors ...sdktrace.SpanProcessor) (*call.Client, *tracetest.SpanRecorder) {
	spans, provider := tracetest.NewSpanRecorder(), sdktrace.NewTracerProvider()
	for _, processor := range append(processors, spans) {
		provider.RegisterSpanProcessor(processor)
	}
	return &call.Client{Providers: instrument.Providers{Traces: provider}}, spans
}

func exchange(r *call.Client, request, reply string) {
	var c call.Call
	r.Start(context.Background(), &c, target())
	c.ReadRequest(int64(len(request)), "")
	c.Sent([]byte(request), false)
	c.Answer(time.Now())
	c.ReadReply("application/json", "", modelapi.Figures{})
	c.Receive([]byte(reply), time.Now(), time.Now())
	c.Stop(time.Now())
	c.End("")
}

func converse(r *call.Client, messages ...string) {
	s := r.NewSocket(context.Background(), target())
	defer s.Close("closed")
	for i, message := range messages {
		frame := ws.MustCompileFrame(ws.NewTextFrame([]byte(message)))
		if i%2 == 0 {
			s.Writing(frame) // The reply comes before the write has returned.
		} else {
			s.Read(frame, time.Now())
		}
	}
}

var carriers = map[string]func(*call.Client){
	"exchanges": func(r *call.Client) {
		exchange(r, asking, asks)
		exchange(r, answering, asks)
	},
	"a socket": func(r *call.Client) { converse(r, asking, asks, answering, asks) },
}

func spanNames(spans *tracetest.SpanRecorder) (names []string) {
	for _, span := range spans.Ended() {
		names = append(names, span.Name())
	}
	return names
}

func TestAnyCarrierGivesTheSameSpans(t *testing.T) {
	for name, carry := range carriers {
		t.Run(name, func(t *testing.T) {
			r, spans := record()
			carry(r)
			testkit.Equal(t, spanNames(spans), []string{"wire", "execute_tool ls", "wire"})
			links := map[string]string{}
			for _, attr := range spans.Ended()[1].Attributes() {
				links[string(attr.Key)] = attr.Value.AsString()
			}
			testkit.Equal(t, links["stagebar.call.asked_by"], spans.Ended()[0].SpanContext().SpanID().String())
			testkit.Equal(t, links["stagebar.call.answered_by"], spans.Ended()[2].SpanContext().SpanID().String())
		})
	}
}

// faulty panics in the middle of the reading of a request.
type faulty struct{ *tracetest.SpanRecorder }

func (faulty) OnStart(_ context.Context, span sdktrace.ReadWriteSpan) {
	if strings.HasPrefix(span.Name(), "execute_tool") {
		panic("CANARY")
	}
}

func handleErrors(t testing.TB, handle func(error)) {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(handle))
	t.Cleanup(func() { otel.SetErrorHandler(otel.ErrorHandlerFunc(func(error) {})) })
}

func TestAPanicWhileReadingARequestIsContained(t *testing.T) {
	for name, carry := range carriers {
		t.Run(name, func(t *testing.T) {
			var reported string
			handleErrors(t, func(err error) { reported += err.Error() })
			r, spans := record(faulty{tracetest.NewSpanRecorder()})
			carry(r)
			testkit.Equal(t, spanNames(spans), []string{"wire", "wire"})
			testkit.Has(t, reported, "panicked")
			testkit.Lacks(t, reported, "CANARY")
		})
	}
}

func FuzzEveryCallEnds(f *testing.F) {
	f.Add(asking, asks, answering)
	f.Add(`{"type":"response.create","generate":false,"stream_id":"a"}`, `{"type":"error","stream_id":"a"}`,
		`{"object":"response","id":"r","status":"queued"}`)
	handleErrors(f, func(err error) { panic(err) }) // A contained panic is still a fault.
	f.Fuzz(func(t *testing.T, a, b, c string) {
		r, spans := record()
		converse(r, a, b, c, b)
		exchange(r, a, b)
		exchange(r, c, c)
		testkit.Equal(t, len(spans.Ended()), len(spans.Started()))
	})
}
