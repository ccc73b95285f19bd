package stagebarconnector

import (
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

const scopeName = names.Module + "/exporters/stagebarconnector"

// metrics returns every service's totals so far, and forgets those that have gone.
func (t *totals) metrics(now time.Time) pmetric.Metrics {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.prices = price.NewList(t.ownPrices) // It remembers each model that it has seen.
	all := pmetric.NewMetrics()
	for s, sums := range t.services {
		resource := all.ResourceMetrics().AppendEmpty()
		resource.Resource().Attributes().PutStr(string(semconv.ServiceNameKey), s.name)
		if s.namespace != "" {
			resource.Resource().Attributes().PutStr(string(semconv.ServiceNamespaceKey), s.namespace)
		}
		scope := resource.ScopeMetrics().AppendEmpty()
		scope.Scope().SetName(scopeName)
		sums.copyTo(scope.Metrics(), now)
		if now.Sub(sums.last) > forgetAfter {
			delete(t.services, s)
		}
	}
	return all
}

func (s *serviceTotals) copyTo(metrics pmetric.MetricSlice, now time.Time) {
	start, end := pcommon.NewTimestampFromTime(s.since), pcommon.NewTimestampFromTime(now)
	add := func(name, unit, description string) pmetric.Metric {
		metric := metrics.AppendEmpty()
		metric.SetName(name)
		metric.SetUnit(unit)
		metric.SetDescription(description)
		return metric
	}
	addHistogram := func(metric pmetric.Metric, from *histogram) {
		metric.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		point := metric.Histogram().DataPoints().AppendEmpty()
		point.SetStartTimestamp(start)
		point.SetTimestamp(end)
		from.copyTo(point)
	}

	sum := add(names.MetricStageTime, "s",
		"The time that each stage and owner had. Over a turn they add up to its wall time.").SetEmptySum()
	sum.SetIsMonotonic(true)
	sum.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	for stage, seconds := range s.owners {
		for _, owner := range slices.Sorted(maps.Keys(seconds)) {
			point := sum.DataPoints().AppendEmpty()
			point.Attributes().PutStr(string(names.StageKey), work.Stage(stage).String())
			point.Attributes().PutStr(string(names.OwnerKey), owner)
			point.SetStartTimestamp(start)
			point.SetTimestamp(end)
			point.SetDoubleValue(seconds[owner])
		}
	}
	addByModel := func(values map[string]float64, name, unit, description string) {
		if len(values) == 0 {
			return
		}
		sum := add(name, unit, description).SetEmptySum()
		sum.SetIsMonotonic(true)
		sum.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		for _, model := range slices.Sorted(maps.Keys(values)) {
			point := sum.DataPoints().AppendEmpty()
			point.Attributes().PutStr(string(names.OwnerKey), model)
			point.SetStartTimestamp(start)
			point.SetTimestamp(end)
			point.SetDoubleValue(values[model])
		}
	}
	addByModel(s.dollars, names.MetricCost, "{USD}", "What the calls to each model cost, at list prices.")
	addByModel(s.unpriced, names.MetricUnpriced, "{call}", "The calls to each model that the cost leaves out.")
	addHistogram(add(names.MetricTurnDuration, "s",
		"The active time of turns: their length less idling and waiting on a person."), &s.duration)
	addHistogram(add(names.MetricTurnOccupancy, "{call}",
		"The most calls that each turn had in flight at once."), &s.occupancy)
}
