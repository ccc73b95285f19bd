// Command without is an agent that has the OpenTelemetry SDK, and sends its spans by OTLP.
package main

import (
	"context"
	"log"
	"net/http"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

func main() {
	ctx := context.Background()
	otlp, err := otlptracehttp.New(ctx)
	if err != nil {
		log.Fatal(err)
	}
	tp := sdktrace.NewTracerProvider(sdktrace.WithBatcher(otlp))
	otel.SetTracerProvider(tp)
	client := &http.Client{}
	_, err = client.Get("http://127.0.0.1:8765")
	log.Print(err, tp.Shutdown(ctx))
}
