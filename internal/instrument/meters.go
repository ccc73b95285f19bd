package instrument

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/semconv/v1.41.0/genaiconv"

	"github.com/stagebar/stagebar/internal/names"
)

// Meters holds stagebar's instruments on one meter provider.
type Meters struct {
	Wire, Tool Occupancy

	ModelDuration genaiconv.ClientOperationDuration
	FirstChunk    genaiconv.ClientOperationTimeToFirstChunk
	TokenUsage    genaiconv.ClientTokenUsage

	stageDuration metric.Float64Histogram
}

// Bucket bounds. The last two are those of the GenAI conventions.
var (
	stageSeconds = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 25, 60, 150, 300}
	modelSeconds = []float64{.01, .02, .04, .08, .16, .32, .64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92}
	tokenCounts  = []float64{1, 4, 16, 64, 256, 1024, 4096, 16384, 65536, 262144, 1048576, 4194304, 16777216, 67108864}
)

var (
	byProviderMu sync.RWMutex
	byProvider   = map[metric.MeterProvider]*Meters{}
)

func metersOf(provider metric.MeterProvider) *Meters {
	if reflect.TypeOf(provider).Kind() != reflect.Pointer && !reflect.ValueOf(provider).Comparable() {
		return newMeters(provider) // It would panic as a map key.
	}
	byProviderMu.RLock()
	m := byProvider[provider]
	byProviderMu.RUnlock()
	if m != nil {
		return m
	}
	byProviderMu.Lock()
	defer byProviderMu.Unlock()
	if byProvider[provider] == nil {
		byProvider[provider] = newMeters(provider)
	}
	return byProvider[provider]
}

func newMeters(provider metric.MeterProvider) *Meters {
	meter := provider.Meter(names.Module)
	m := &Meters{}
	var errs [6]error
	var counter metric.Int64UpDownCounter
	counter, errs[0] = meter.Int64UpDownCounter(names.MetricOccupancy,
		metric.WithUnit("{call}"), metric.WithDescription("Calls in flight."))
	m.Wire.init(counter, names.Wire)
	m.Tool.init(counter, names.Tool)
	// The SDK would keep only the first callback given with the instrument, which
	// can be that of the global provider's placeholder.
	peak, err := meter.Int64ObservableGauge(names.MetricPeak,
		metric.WithUnit("{call}"), metric.WithDescription("The most calls in flight during the last minute."))
	if errs[1] = err; err == nil {
		_, errs[1] = meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
			m.Wire.observePeak(o, peak)
			m.Tool.observePeak(o, peak)
			return nil
		}, peak)
	}
	m.stageDuration, errs[2] = meter.Float64Histogram(names.MetricStageDuration,
		metric.WithUnit("s"), metric.WithDescription("The length of each span of a stage."),
		metric.WithExplicitBucketBoundaries(stageSeconds...))
	m.ModelDuration, errs[3] = genaiconv.NewClientOperationDuration(meter,
		metric.WithExplicitBucketBoundaries(modelSeconds...))
	m.FirstChunk, errs[4] = genaiconv.NewClientOperationTimeToFirstChunk(meter,
		metric.WithExplicitBucketBoundaries(modelSeconds...))
	m.TokenUsage, errs[5] = genaiconv.NewClientTokenUsage(meter,
		metric.WithExplicitBucketBoundaries(tokenCounts...))
	if err := errors.Join(errs[:]...); err != nil {
		otel.Handle(err)
	}
	return m
}

// stageOptions is built once, because an attribute set allocates.
var stageOptions = func() (options [names.Other][]metric.RecordOption) {
	for stage := range names.Other {
		options[stage] = []metric.RecordOption{withStage(stage)}
	}
	return options
}()

func withStage(stage names.Stage) metric.MeasurementOption {
	return metric.WithAttributeSet(attribute.NewSet(names.StageKey.String(stage.String())))
}

// Enabled reports whether anything reads the measurements.
func (m *Meters) Enabled(ctx context.Context) bool {
	return m.Wire.counter.Enabled(ctx) || m.stageDuration.Enabled(ctx)
}

// RecordStage adds one span to the stage histogram.
func (m *Meters) RecordStage(ctx context.Context, stage names.Stage, length time.Duration) {
	if stage != names.NoStage {
		m.stageDuration.Record(ctx, length.Seconds(), stageOptions[stage]...)
	}
}
