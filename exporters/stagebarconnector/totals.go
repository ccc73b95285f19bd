package stagebarconnector

import (
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// forgetAfter is how long a service that has no turns keeps its series, and its
// place under the limit.
const forgetAfter = time.Hour

// service is the resource of the metrics. It leaves out all that tells one process
// from another, so that a fleet of agents makes one set of series.
type service struct{ namespace, name string }

func serviceOf(resource pcommon.Resource) (s service) {
	if value, ok := resource.Attributes().Get(string(semconv.ServiceNamespaceKey)); ok {
		s.namespace = value.AsString()
	}
	if value, ok := resource.Attributes().Get(string(semconv.ServiceNameKey)); ok {
		s.name = value.AsString()
	}
	return s
}

// totals adds up the turns of every service. It is safe for concurrent use.
type totals struct {
	config    *Config
	mu        sync.Mutex
	services  map[service]*serviceTotals
	ownPrices price.Table
	prices    *price.List
}

type serviceTotals struct {
	since, last         time.Time
	owners              [work.Idle + 1]map[string]float64 // seconds, by stage
	duration, occupancy histogram
	dollars, unpriced   map[string]float64 // by model: what its calls cost, and how many have no price
}

func newTotals(config *Config, prices price.Table) *totals {
	return &totals{config: config, services: map[service]*serviceTotals{}, ownPrices: prices,
		prices: price.NewList(prices)}
}

// add takes the timeline of one turn.
func (t *totals) add(s service, turn *timeline.Timeline, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.of(s, now).add(turn, t.config.MaxOwners, now)
	t.of(s, now).addCost(turn, t.prices, t.config.MaxOwners)
}

func (t *totals) of(s service, now time.Time) *serviceTotals {
	if t.services[s] == nil && len(t.services) >= t.config.MaxServices {
		s = service{name: names.Overflow}
	}
	if t.services[s] == nil {
		t.services[s] = &serviceTotals{
			since: now, duration: newHistogram(durationBounds), occupancy: newHistogram(occupancyBounds),
			dollars: map[string]float64{}, unpriced: map[string]float64{},
		}
	}
	t.services[s].last = now
	return t.services[s]
}

func (s *serviceTotals) add(turn *timeline.Timeline, maxOwners int, now time.Time) {
	for _, owner := range turn.Owners {
		if s.owners[owner.Stage] == nil {
			s.owners[owner.Stage] = map[string]float64{}
		}
		seconds := s.owners[owner.Stage]
		seconds[label(owner.Name, seconds, maxOwners)] += owner.Time.Seconds()
	}
	root := &turn.Nodes[0]
	example := exemplar{trace: root.Trace, span: root.ID, at: now}
	s.duration.add(turn.Rows.Active().Seconds(), example)
	s.occupancy.add(float64(turn.Occupancy.Peak()), example)
}

func (s *serviceTotals) addCost(turn *timeline.Timeline, prices *price.List, maxModels int) {
	for _, c := range turn.Calls {
		if c.Kind != work.ModelCall {
			continue
		}
		switch c.Cost = prices.Of(timeline.Priced(c.Node)); {
		case c.Cost.Known():
			s.dollars[label(c.Callee(), s.dollars, maxModels)] += *price.Dollars(c.Cost)
		case c.LacksCost():
			s.unpriced[label(c.Callee(), s.unpriced, maxModels)]++
		}
	}
}

// label returns the series for an owner.
func label(owner string, known map[string]float64, maxOwners int) string {
	if _, ok := known[owner]; ok || len(known) < maxOwners {
		return owner
	}
	return names.Overflow
}
