package main

import (
	"encoding/binary"
	"runtime"
	"testing"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/connector/spanmetricsconnector"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/exporters/stagebarconnector"
	"github.com/stagebar/stagebar/internal/testkit"
)

const (
	spansPerTurn  = 10
	turnsPerBatch = 50 // An SDK sends up to 512 spans at once.
)

// batch makes turns of five model calls, four tools and a root, which comes last.
func batch(firstTurn int, withRoots bool) ptrace.Traces {
	traces := ptrace.NewTraces()
	resource := traces.ResourceSpans().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "agent")
	spans := resource.ScopeSpans().AppendEmpty().Spans()
	for turn := firstTurn; turn < firstTurn+turnsPerBatch; turn++ {
		var trace pcommon.TraceID
		binary.BigEndian.PutUint64(trace[:], uint64(turn+1))
		at := func(step int) pcommon.Timestamp {
			return pcommon.NewTimestampFromTime(time.Unix(1_800_000_000+int64(step), int64(turn*step)))
		}
		for step := range spansPerTurn {
			span := spans.AppendEmpty()
			span.SetTraceID(trace)
			span.SetSpanID(pcommon.SpanID{byte(step + 1)})
			span.SetParentSpanID(pcommon.SpanID{spansPerTurn})
			span.SetStartTimestamp(at(step))
			span.SetEndTimestamp(at(step + 1))
			attrs := span.Attributes()
			switch {
			case step == spansPerTurn-1:
				span.SetName("turn")
				span.SetStartTimestamp(at(0))
				span.SetParentSpanID(pcommon.SpanID{})
				if !withRoots {
					span.SetParentSpanID(pcommon.SpanID{0xff})
				}
			case step%2 == 0:
				span.SetName("chat sonnet")
				attrs.PutStr("gen_ai.operation.name", "chat")
				attrs.PutStr("gen_ai.request.model", "sonnet")
				attrs.PutInt("gen_ai.usage.input_tokens", int64(1000*step+turn))
				attrs.PutInt("gen_ai.usage.output_tokens", 60)
				attrs.PutDouble("gen_ai.response.time_to_first_chunk", 0.4+float64(step)/100)
			default:
				name := []string{"search", "read", "test", "edit"}[step/2]
				span.SetName("execute_tool " + name)
				attrs.PutStr("gen_ai.operation.name", "execute_tool")
				attrs.PutStr("gen_ai.tool.name", name)
			}
		}
	}
	return traces
}

func start(b *testing.B, factory connector.Factory) connector.Traces {
	c, err := factory.CreateTracesToMetrics(b.Context(), connectortest.NewNopSettings(factory.Type()),
		factory.CreateDefaultConfig(), consumertest.NewNop())
	testkit.Must(b, err)
	testkit.Must(b, c.Start(b.Context(), componenttest.NewNopHost()))
	return c
}

// BenchmarkAgainstSpanMetrics gives each connector the same spans, turn and turn
// about. The intake is the part that holds up the pipeline. The whole runs to the
// end of Shutdown, by when every turn has been analysed.
func BenchmarkAgainstSpanMetrics(b *testing.B) {
	const batches = 40
	var traffic []ptrace.Traces
	for i := range batches {
		traffic = append(traffic, batch(i*turnsPerBatch, true))
	}
	type times struct{ intake, whole time.Duration }
	measure := func(factory connector.Factory, into *times) {
		c := start(b, factory)
		began := time.Now()
		for _, traces := range traffic {
			testkit.Must(b, c.ConsumeTraces(b.Context(), traces))
		}
		into.intake += time.Since(began)
		testkit.Must(b, c.Shutdown(b.Context()))
		into.whole += time.Since(began)
	}
	var ours, theirs times
	for b.Loop() {
		measure(stagebarconnector.NewFactory(), &ours)
		measure(spanmetricsconnector.NewFactory(), &theirs)
	}
	spans := float64(b.N * batches * turnsPerBatch * spansPerTurn)
	b.ReportMetric(spans/ours.whole.Seconds(), "spans/s")
	b.ReportMetric(spans/theirs.whole.Seconds(), "peer-spans/s")
	b.ReportMetric(theirs.whole.Seconds()/ours.whole.Seconds(), "whole/peer")
	b.ReportMetric(theirs.intake.Seconds()/ours.intake.Seconds(), "intake/peer")
}

// BenchmarkOpenTurns measures the memory that 100,000 turns hold while they wait for their roots.
func BenchmarkOpenTurns(b *testing.B) {
	const turns = 100_000
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6
	}
	for b.Loop() {
		c, before := start(b, stagebarconnector.NewFactory()), heap()
		for first := 0; first < turns; first += turnsPerBatch {
			testkit.Must(b, c.ConsumeTraces(b.Context(), batch(first, false)))
		}
		b.ReportMetric(heap()-before, "MB-held")
		testkit.Must(b, c.Shutdown(b.Context()))
	}
}
