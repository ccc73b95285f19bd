package otlpenv

import (
	"context"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// The exporters read the headers, TLS, compression and timeout by themselves.

// SpanExporter returns the exporter for the target, or nil if it has no URL.
func (t Target) SpanExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	switch {
	case t.URL == nil:
		return nil, nil
	case t.Protocol == GRPC:
		return otlptracegrpc.New(ctx, options(t, otlptracegrpc.WithEndpointURL, otlptracegrpc.WithHeaders)...)
	default:
		return otlptracehttp.New(ctx, options(t, otlptracehttp.WithEndpointURL, otlptracehttp.WithHeaders)...)
	}
}

// MetricExporter returns the exporter for the target, or nil if it has no URL.
// Over HTTP it always sends protobuf.
func (t Target) MetricExporter(ctx context.Context) (sdkmetric.Exporter, error) {
	switch {
	case t.URL == nil:
		return nil, nil
	case t.Protocol == GRPC:
		return otlpmetricgrpc.New(ctx, options(t, otlpmetricgrpc.WithEndpointURL, otlpmetricgrpc.WithHeaders)...)
	default:
		return otlpmetrichttp.New(ctx, options(t, otlpmetrichttp.WithEndpointURL, otlpmetrichttp.WithHeaders)...)
	}
}

// options returns what an exporter cannot read from the variables. Each has its own type of option.
func options[Option any](t Target, withURL func(string) Option, withHeaders func(map[string]string) Option) []Option {
	if t.withoutHeaders {
		return []Option{withURL(t.URL.String()), withHeaders(nil)}
	}
	return []Option{withURL(t.URL.String())}
}
