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
		return otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL(t.URL.String()))
	default:
		return otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(t.URL.String()))
	}
}

// MetricExporter returns the exporter for the target, or nil if it has no URL.
// Over HTTP it always sends protobuf.
func (t Target) MetricExporter(ctx context.Context) (sdkmetric.Exporter, error) {
	switch {
	case t.URL == nil:
		return nil, nil
	case t.Protocol == GRPC:
		return otlpmetricgrpc.New(ctx, otlpmetricgrpc.WithEndpointURL(t.URL.String()))
	default:
		return otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpointURL(t.URL.String()))
	}
}
