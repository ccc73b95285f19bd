package stagebarconnector

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// Why spans were dropped.
var (
	reasonLimit   = metric.WithAttributeSet(attribute.NewSet(attribute.String("reason", "max_spans")))
	reasonInvalid = metric.WithAttributeSet(attribute.NewSet(attribute.String("reason", "invalid")))
)

// telemetry is the connector's part of the Collector's metrics about itself.
type telemetry struct {
	lateSpans, droppedSpans, rootlessTurns metric.Int64Counter
	heldSpans                              metric.Int64UpDownCounter
}

func newTelemetry(provider metric.MeterProvider) (*telemetry, error) {
	const prefix = "otelcol_connector_stagebar_"
	meter := provider.Meter(scopeName)
	var faults []error
	counter := func(name, unit, description string) metric.Int64Counter {
		c, err := meter.Int64Counter(prefix+name, metric.WithUnit(unit), metric.WithDescription(description))
		faults = append(faults, err)
		return c
	}
	held, err := meter.Int64UpDownCounter(prefix+"held_spans", metric.WithUnit("{span}"),
		metric.WithDescription("Spans that are held for open turns."))
	t := &telemetry{
		lateSpans: counter("late_spans", "{span}", "Spans that came after their turn was counted, and are left out."),
		droppedSpans: counter("dropped_spans", "{span}",
			"Spans that are left out for want of room, or of times or a trace id."),
		rootlessTurns: counter("rootless_turns", "{turn}", "Turns that were counted without their root span."),
		heldSpans:     held,
	}
	return t, errors.Join(append(faults, err)...)
}

func (t *telemetry) late(spans int) { t.lateSpans.Add(context.Background(), int64(spans)) }

func (t *telemetry) rootless() { t.rootlessTurns.Add(context.Background(), 1) }

func (t *telemetry) held(change int) { t.heldSpans.Add(context.Background(), int64(change)) }

func (t *telemetry) dropped(spans int, reason metric.AddOption) {
	t.droppedSpans.Add(context.Background(), int64(spans), reason)
}
