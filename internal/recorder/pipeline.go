package recorder

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/stagebar/stagebar/internal/ingest/scrub"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

// Pipeline is a Recorder with providers of its own, set up by the OTEL_* variables.
type Pipeline struct {
	Recorder *Recorder
	Traces   *sdktrace.TracerProvider
	Metrics  *sdkmetric.MeterProvider

	shutdown sync.Once
}

// NewPipeline starts a run in dir. It forwards only to the targets that have a URL.
func NewPipeline(ctx context.Context, dir string, config Config, targets otlpenv.Targets) (*Pipeline, error) {
	var settings []attribute.KeyValue
	for key, value := range config.cleanSettings() {
		// The resource is forwarded. The local run gets every setting from the encoder.
		if scrub.MayLeave(key, value) {
			settings = append(settings, attribute.String(names.SettingPrefix+key, value))
		}
	}
	resource := otlpenv.Resource(ctx, settings)

	spans, err := targets.Traces.SpanExporter(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot forward traces: %w", err)
	}
	if spans != nil {
		config.Forward = append(config.Forward, spans)
	}
	metrics, err := targets.Metrics.MetricExporter(ctx)
	p := &Pipeline{}
	if err == nil {
		p.Recorder, err = New(dir, config)
	}
	if err != nil {
		if spans != nil {
			_ = spans.Shutdown(ctx) // It has sent nothing.
		}
		if metrics != nil {
			_ = metrics.Shutdown(ctx)
		}
		return nil, err
	}

	options := []sdkmetric.Option{sdkmetric.WithResource(resource)}
	if metrics != nil {
		options = append(options, sdkmetric.WithReader(sdkmetric.NewPeriodicReader(metrics)))
	}
	p.Metrics = sdkmetric.NewMeterProvider(options...)
	p.Traces = sdktrace.NewTracerProvider(sdktrace.WithResource(resource), sdktrace.WithSpanProcessor(p.Recorder),
		sdktrace.WithIDGenerator(ids{}), sdktrace.WithSampler(sdktrace.AlwaysRecord(otlpenv.Sampler())))
	return p, nil
}

// Shutdown ends the run. It calls the Recorder itself, since a provider given a
// context that is done may not.
func (p *Pipeline) Shutdown(ctx context.Context) (err error) {
	p.shutdown.Do(func() {
		var metrics sync.WaitGroup
		metrics.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, CollectorWait)
			defer cancel()
			if err := p.Metrics.Shutdown(ctx); err != nil && !errors.Is(err, context.Canceled) {
				otel.Handle(fmt.Errorf("stagebar: the last metrics did not reach the collector: %w", err))
			}
		})
		err = p.Recorder.Shutdown(ctx)
		// The agent may have registered processors of its own.
		if others := p.Traces.Shutdown(ctx); ctx.Err() == nil {
			err = errors.Join(err, others)
		}
		metrics.Wait()
	})
	return err
}
