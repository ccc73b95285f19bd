package instrument

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/semconv/v1.41.0/genaiconv"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// Meters holds stagebar's instruments on one meter provider.
type Meters struct {
	Wire, Tool Occupancy

	ModelDuration genaiconv.ClientOperationDuration
	FirstChunk    genaiconv.ClientOperationTimeToFirstChunk
	TokenUsage    genaiconv.ClientTokenUsage

	FirstToken, ToolDuration         metric.Float64Histogram
	CacheRead, CacheWrite, Reasoning metric.Int64Counter

	stageDuration, queue metric.Float64Histogram
	provider             metric.MeterProvider
}

// Bucket bounds. The last two are those of the GenAI conventions.
var (
	stageSeconds = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 25, 60, 150, 300}
	modelSeconds = []float64{.01, .02, .04, .08, .16, .32, .64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92}
	tokenCounts  = []float64{1, 4, 16, 64, 256, 1024, 4096, 16384, 65536, 262144, 1048576, 4194304, 16777216, 67108864}
)

func newMeters(provider metric.MeterProvider) *Meters {
	meter := provider.Meter(names.Module)
	var errs []error
	seconds := func(name, description string, bounds []float64) metric.Float64Histogram {
		histogram, err := meter.Float64Histogram(name,
			metric.WithUnit("s"), metric.WithDescription(description), metric.WithExplicitBucketBoundaries(bounds...))
		errs = append(errs, err)
		return histogram
	}
	tokens := func(name, description string) metric.Int64Counter {
		counter, err := meter.Int64Counter(name, metric.WithUnit("{token}"), metric.WithDescription(description))
		errs = append(errs, err)
		return counter
	}
	m := &Meters{
		provider:      provider,
		stageDuration: seconds(names.MetricStageDuration, "The length of each span of a stage.", stageSeconds),
		queue: seconds(names.MetricQueue,
			"The time that a call waits in the client, for a limiter or a connection.", stageSeconds),
		FirstToken: seconds(names.MetricFirstToken,
			"The time from the start of a streamed model call to its first output.", modelSeconds),
		ToolDuration: seconds(names.MetricToolDuration, "The duration of a single tool execution.", modelSeconds),
		CacheRead:    tokens(names.MetricCacheReadTokens, "Input tokens that were read from the provider's cache."),
		CacheWrite:   tokens(names.MetricCacheWriteTokens, "Input tokens that were written to the provider's cache."),
		Reasoning:    tokens(names.MetricReasoningTokens, "Output tokens that were spent on reasoning."),
	}
	if err := errors.Join(append(errs, m.initOccupancy(meter), m.initConventional(meter))...); err != nil {
		otel.Handle(err)
	}
	return m
}

func (m *Meters) initOccupancy(meter metric.Meter) error {
	counter, counterErr := meter.Int64UpDownCounter(names.MetricOccupancy,
		metric.WithUnit("{call}"), metric.WithDescription("Calls in flight."))
	m.Wire.init(counter, work.Wire)
	m.Tool.init(counter, work.Tool)
	// The callback is registered apart from the gauge. Of the callbacks given with one instrument the
	// SDK keeps only the first, which may be from before the global provider was set.
	peak, err := meter.Int64ObservableGauge(names.MetricPeak,
		metric.WithUnit("{call}"), metric.WithDescription("The most calls in flight during the last minute."))
	if err == nil {
		_, err = meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
			m.Wire.observePeak(o, peak)
			m.Tool.observePeak(o, peak)
			return nil
		}, peak)
	}
	return errors.Join(counterErr, err)
}

func (m *Meters) initConventional(meter metric.Meter) error {
	var errs [3]error
	seconds := metric.WithExplicitBucketBoundaries(modelSeconds...)
	m.ModelDuration, errs[0] = genaiconv.NewClientOperationDuration(meter, seconds)
	m.FirstChunk, errs[1] = genaiconv.NewClientOperationTimeToFirstChunk(meter, seconds)
	m.TokenUsage, errs[2] = genaiconv.NewClientTokenUsage(meter, metric.WithExplicitBucketBoundaries(tokenCounts...))
	return errors.Join(errs[:]...)
}

// stageOptions is built once, because an attribute set allocates.
var stageOptions = func() (options [work.Other][]metric.RecordOption) {
	for stage := range work.Other {
		options[stage] = []metric.RecordOption{withStage(stage)}
	}
	return options
}()

func withStage(stage work.Stage) metric.MeasurementOption {
	return metric.WithAttributeSet(attribute.NewSet(names.StageKey.String(stage.String())))
}

// Enabled reports whether anything reads the measurements.
func (m *Meters) Enabled(ctx context.Context) bool {
	return m.Wire.counter.Enabled(ctx) || m.stageDuration.Enabled(ctx)
}

// RecordStage adds one span to the stage histogram.
func (m *Meters) RecordStage(ctx context.Context, stage work.Stage, length time.Duration) {
	if stage != work.NoStage {
		m.stageDuration.Record(ctx, length.Seconds(), stageOptions[stage]...)
	}
}

// RecordQueue adds one call's wait in the client.
func (m *Meters) RecordQueue(ctx context.Context, stage work.Stage, wait time.Duration) {
	m.queue.Record(ctx, wait.Seconds(), stageOptions[stage]...)
}
