// Command with is the same agent as without, with stagebar added.
package main

import (
	"context"
	"log"
	"net/http"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/stagebar/stagebar/exporters"
	"github.com/stagebar/stagebar/otelocc"
)

func main() {
	ctx := context.Background()
	otlp, err := otlptracehttp.New(ctx)
	if err != nil {
		log.Fatal(err)
	}
	tp := sdktrace.NewTracerProvider(sdktrace.WithBatcher(otlp))
	otel.SetTracerProvider(tp)
	exp, err := exporters.New("stagebar-out")
	if err != nil {
		log.Fatal(err)
	}
	tp.RegisterSpanProcessor(exp)
	client := &http.Client{Transport: otelocc.NewTransport(nil)}
	_, err = client.Get("http://127.0.0.1:8765")
	log.Print(err, tp.Shutdown(ctx))
}
