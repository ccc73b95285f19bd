// Command existing is an agent that had OpenTelemetry before. The lines that
// stagebar adds are marked. Its own exporter is on if OTEL_EXPORTER_OTLP_ENDPOINT is set.
package main

import (
	"bytes"
	"context"
	"errors"
	"log"
	"net/http"
	"os"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/stagebar/stagebar/examples/internal/pretend"
	"github.com/stagebar/stagebar/exporters"
	"github.com/stagebar/stagebar/otelocc"
	"github.com/stagebar/stagebar/otelpack"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	tp, err := ownTelemetry(ctx)
	if err != nil {
		return err
	}

	// stagebar: record locally, and time the HTTP calls.
	exp, err := exporters.New("stagebar-out", exporters.WithWriter(os.Stdout), exporters.WithSetting("endpoint", "mock"))
	if err != nil {
		return err
	}
	tp.RegisterSpanProcessor(exp)
	client := &http.Client{Transport: otelocc.NewTransport(nil)}

	server := pretend.NewServer(client)
	defer server.Close()
	return errors.Join(turn(ctx, server), exp.Shutdown(ctx), tp.Shutdown(ctx))
}

func ownTelemetry(ctx context.Context) (*sdktrace.TracerProvider, error) {
	tp := sdktrace.NewTracerProvider()
	otel.SetTracerProvider(tp)
	if os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT") != "" {
		otlp, err := otlptracehttp.New(ctx)
		if err != nil {
			return nil, err
		}
		tp.RegisterSpanProcessor(sdktrace.NewBatchSpanProcessor(otlp))
	}
	return tp, nil
}

func turn(ctx context.Context, server *pretend.Server) error {
	scratch, err := os.MkdirTemp("", "example-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	ctx, span := otel.Tracer("my-agent").Start(ctx, "fix the bug")
	defer span.End()

	// stagebar: the ready stages. For the agent's own code there is otelpack.Start.
	tree, err := otelpack.Walk(ctx, ".")
	if err != nil {
		return err
	}
	var prompt bytes.Buffer
	if _, err := otelpack.Pack(ctx, &prompt, tree); err != nil {
		return err
	}
	patch, err := server.Ask(ctx, &prompt)
	if err != nil {
		return err
	}
	_, err = otelpack.Apply(ctx, ".", patch, otelpack.WithOutputDir(scratch))
	return err
}
