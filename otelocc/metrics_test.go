package otelocc_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
)

// seconds returns the sums of a histogram, by the value of one attribute.
func (r *rig) seconds(name string, key attribute.Key) map[string]string {
	sums := map[string]string{}
	for _, scope := range r.Collect().ScopeMetrics {
		for _, metric := range scope.Metrics {
			if metric.Name != name {
				continue
			}
			for _, point := range metric.Data.(metricdata.Histogram[float64]).DataPoints {
				value, _ := point.Attributes.Value(key)
				sums[value.AsString()] = fmt.Sprintf("%.3f", point.Sum)
			}
		}
	}
	return sums
}

func TestMetricsOfAModelCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const usage = `{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":9,` +
			`"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":30},` +
			`"completion_tokens_details":{"reasoning_tokens":4}}}`
		r := paced(t, asSSE(`{"choices":[{"delta":{"role":"assistant"}}]}`), "", token, finished+asSSE(usage))
		r.fetch(t.Context(), chatPath, `{"model":"m"}`)
		testkit.Equal(t, r.seconds("gen_ai.client.operation.time_to_first_chunk", "gen_ai.request.model"),
			map[string]string{"m": "0.100"})
		testkit.Equal(t, r.seconds("stagebar.call.time_to_first_token", "gen_ai.request.model"),
			map[string]string{"m": "0.300"})
		for name, want := range map[string]int64{
			"token.usage": 109, "inference.usage.cache_read.input_tokens": 60,
			"inference.usage.cache_write.input_tokens": 30, "inference.usage.reasoning.output_tokens": 4,
		} {
			testkit.Equal(t, r.Metric("gen_ai.client."+name, ""), want)
		}
	})
}

func TestMetricsOfToolsAndTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lanes := otelocc.NewLimiter(1)
		r := limited(t, lanes)
		_, search := r.tool(t.Context(), "search", otelocc.WithLimiter(lanes))
		time.AfterFunc(time.Second, search.End)
		r.fetch(t.Context(), "/", "")
		_, build := r.tool(t.Context(), "build")
		time.Sleep(2 * time.Second)
		build.SetError(context.DeadlineExceeded)
		build.End()
		testkit.Equal(t, r.seconds("gen_ai.execute_tool.duration", "gen_ai.tool.name"),
			map[string]string{"search": "1.000", "build": "2.000"})
		testkit.Equal(t, r.seconds("gen_ai.execute_tool.duration", "error.type")["timeout"], "2.000")
		testkit.Equal(t, r.seconds("stagebar.call.queue.duration", "stagebar.stage"),
			map[string]string{"wire": "1.000", "tool": "0.000"})
		testkit.Has(t, r.Finish().Text("trace.jsonl"), `"stagebar.call.slots","value":{"intValue":"1"}`)
	})
}
