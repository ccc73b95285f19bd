package stagebarconnector_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/stagebar/stagebar/exporters/stagebarconnector"
	"github.com/stagebar/stagebar/internal/testkit"
)

// rig is a running connector, with what it sends on and what it says of itself.
type rig struct {
	connector.Traces
	t    *testing.T
	sink consumertest.MetricsSink
	own  *componenttest.Telemetry
}

func start(t *testing.T, change func(*stagebarconnector.Config)) *rig {
	factory := stagebarconnector.NewFactory()
	config := factory.CreateDefaultConfig().(*stagebarconnector.Config)
	if change != nil {
		change(config)
	}
	r := &rig{t: t, own: componenttest.NewTelemetry()}
	settings := connectortest.NewNopSettings(factory.Type())
	settings.TelemetrySettings = r.own.NewTelemetrySettings()
	var err error
	r.Traces, err = factory.CreateTracesToMetrics(t.Context(), settings, config, &r.sink)
	testkit.Must(t, err)
	testkit.Must(t, r.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(r.stop)
	return r
}

func (r *rig) stop() { testkit.Must(r.t, r.Shutdown(context.Background())) }

// drawn is a span, with its times in milliseconds. Its name tells its kind: "chat
// MODEL", "execute_tool NAME" or a stage.
type drawn struct {
	trace, id, parent int
	start, end        int
	name              string
}

func (d drawn) traceID() (id pcommon.TraceID) {
	binary.BigEndian.PutUint64(id[:], uint64(d.trace))
	return id
}

func toTraces(service string, spans ...drawn) ptrace.Traces {
	traces := ptrace.NewTraces()
	resource := traces.ResourceSpans().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", service)
	resource.Resource().Attributes().PutInt("process.pid", rand.Int64())
	into := resource.ScopeSpans().AppendEmpty().Spans()
	for _, d := range spans {
		span := into.AppendEmpty()
		span.SetName(d.name)
		span.SetTraceID(d.traceID())
		span.SetSpanID(pcommon.SpanID{byte(d.id)})
		span.SetParentSpanID(pcommon.SpanID{byte(d.parent)})
		span.SetStartTimestamp(pcommon.Timestamp(testkit.Origin + int64(d.start)*1e6))
		span.SetEndTimestamp(pcommon.Timestamp(testkit.Origin + int64(d.end)*1e6))
		switch kind, name, _ := strings.Cut(d.name, " "); kind {
		case "chat":
			span.Attributes().PutStr("gen_ai.operation.name", kind)
			span.Attributes().PutStr("gen_ai.request.model", name)
		case "execute_tool", "invoke_agent":
			span.Attributes().PutStr("gen_ai.operation.name", kind)
		case "walk", "wait":
			span.Attributes().PutStr("stagebar.stage", kind)
		}
	}
	return traces
}

func (r *rig) send(service string, spans ...drawn) {
	traces := toTraces(service, spans...)
	traces.MarkReadOnly()
	testkit.Must(r.t, r.ConsumeTraces(r.t.Context(), traces))
}

// latest yields each service's metric of that name, as it was last sent.
func (r *rig) latest(name string) map[string]pmetric.Metric {
	found := map[string]pmetric.Metric{}
	for _, sent := range r.sink.AllMetrics() {
		for _, resource := range sent.ResourceMetrics().All() {
			service, _ := resource.Resource().Attributes().Get("service.name")
			for _, metric := range resource.ScopeMetrics().At(0).Metrics().All() {
				if metric.Name() == name {
					found[service.Str()] = metric
				}
			}
		}
	}
	return found
}

// owned returns the microseconds of each "service stage owner" that has any.
func (r *rig) owned() map[string]int {
	micros := map[string]int{}
	for service, metric := range r.latest("stagebar.stage.time") {
		for _, point := range metric.Sum().DataPoints().All() {
			labels := point.Attributes().AsRaw()
			if point.DoubleValue() > 0 {
				series := fmt.Sprint(service, " ", labels["stagebar.stage"], " ", labels["stagebar.owner"])
				micros[series] = int(math.Round(point.DoubleValue() * 1e6))
			}
		}
	}
	return micros
}

func (r *rig) histogram(service, name string) pmetric.HistogramDataPoint {
	return r.latest(name)[service].Histogram().DataPoints().At(0)
}

// counted returns one of the connector's own metrics.
func (r *rig) counted(name string) (total int64) {
	metric, err := r.own.GetMetric("otelcol_connector_stagebar_" + name)
	if err != nil { // Nothing has been counted.
		return 0
	}
	for _, point := range metric.Data.(metricdata.Sum[int64]).DataPoints {
		total += point.Value
	}
	return total
}
