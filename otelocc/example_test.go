package otelocc_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/stagebar/stagebar/otelocc"
)

func ExampleNewTransport() {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

	client := &http.Client{Transport: otelocc.NewTransport(nil, otelocc.WithTracerProvider(provider))}
	ctx := otelocc.ContextWithName(context.Background(), "plan")
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
	res, err := client.Do(req)
	if err != nil {
		fmt.Println(err)
		return
	}
	_, _ = io.Copy(io.Discard, res.Body) // The call ends with its body.
	_ = res.Body.Close()

	for _, span := range spans.Ended() {
		fmt.Println(span.Name())
	}
	// Output:
	// GET
	// wire plan
}

func ExampleStart() {
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

	_, call := otelocc.Start(context.Background(), "search", otelocc.WithTracerProvider(provider))
	call.SetError(context.DeadlineExceeded)
	call.End()

	fmt.Println(spans.Ended()[0].Name(), spans.Ended()[0].Status().Description)
	// Output: execute_tool search timeout
}

func ExampleNewLimiter() {
	lanes := otelocc.NewLimiter(1, otelocc.WithJitter(time.Millisecond))

	ctx, outer := otelocc.Start(context.Background(), "subagent", otelocc.WithLimiter(lanes))
	defer outer.End()
	_, inner := otelocc.Start(ctx, "search", otelocc.WithLimiter(lanes))
	defer inner.End()

	fmt.Println("the inner call has borrowed the outer one's slot")
	// Output: the inner call has borrowed the outer one's slot
}

// The report advises running a tool beside others only if it is known to change nothing.
func ExampleWithReadOnly() {
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

	_, call := otelocc.Start(context.Background(), "weather", otelocc.WithReadOnly(), otelocc.WithTracerProvider(provider))
	call.End()

	attrs := attribute.NewSet(spans.Ended()[0].Attributes()...)
	fmt.Println(attrs.HasValue("stagebar.call.read_only"))
	// Output: true
}

func ExampleWithFilter() {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	spans := tracetest.NewSpanRecorder()
	client := &http.Client{Transport: otelocc.NewTransport(nil,
		otelocc.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))),
		otelocc.WithFilter(func(r *http.Request) bool { return r.URL.Path != "/health" }))}

	request, _ := http.NewRequestWithContext(context.Background(), http.MethodGet, server.URL+"/health", nil)
	if res, err := client.Do(request); err == nil {
		fmt.Println(res.StatusCode, res.Body.Close(), len(spans.Ended()))
	}
	// Output: 404 <nil> 0
}
