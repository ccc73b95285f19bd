package otlpenv

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
)

// Resource describes this process, with the variables on top. The instance id
// keeps the occupancy of two processes apart, so that it can be summed.
func Resource(ctx context.Context, attrs []attribute.KeyValue) *resource.Resource {
	res, err := resource.New(ctx,
		resource.WithAttributes(append(attrs,
			semconv.ServiceName(strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")),
			semconv.ServiceInstanceID(strings.ToLower(rand.Text())))...),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil { // What could be read still stands.
		otel.Handle(err)
	}
	return res
}

// Sampler returns the sampler that OTEL_TRACES_SAMPLER names. The SDK reads the
// variable too, and reports a wrong value, but gives no way to wrap the result.
func Sampler() sdktrace.Sampler {
	name, parentBased := strings.CutPrefix(strings.ToLower(get("OTEL_TRACES_SAMPLER")), "parentbased_")
	sampler := sdktrace.AlwaysSample()
	switch name {
	case "always_on":
	case "always_off":
		sampler = sdktrace.NeverSample()
	case "traceidratio":
		if ratio, err := strconv.ParseFloat(get("OTEL_TRACES_SAMPLER_ARG"), 64); err == nil && ratio >= 0 {
			sampler = sdktrace.TraceIDRatioBased(ratio)
		}
	default:
		parentBased = true
	}
	if parentBased {
		return sdktrace.ParentBased(sampler)
	}
	return sampler
}

// Propagator returns the propagators that OTEL_PROPAGATORS names, or else the W3C
// ones. A name that is unknown goes to the error handler.
func Propagator() propagation.TextMapPropagator {
	isSeparator := func(c rune) bool { return c == ',' || c == ' ' }
	chosen := strings.FieldsFunc(strings.ToLower(get("OTEL_PROPAGATORS")), isSeparator)
	w3c := propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{})
	if len(chosen) == 0 {
		return w3c
	}
	propagator, err := autoprop.TextMapPropagator(chosen...)
	if err != nil {
		otel.Handle(fmt.Errorf("stagebar: OTEL_PROPAGATORS: %w", err))
	}
	if propagator == nil {
		return w3c
	}
	return propagator
}
