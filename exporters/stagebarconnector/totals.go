package stagebarconnector

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/scrub"
	"github.com/stagebar/stagebar/internal/span"
	"github.com/stagebar/stagebar/internal/timeline"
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

// totals adds up the turns of every service.
type totals struct {
	config   *Config
	services map[service]*serviceTotals
	spans    []*span.Span // used again for each turn
}

type serviceTotals struct {
	since, last         time.Time
	owners              [names.Idle + 1]map[string]float64 // seconds, by stage
	duration, occupancy histogram
}

func newTotals(config *Config) *totals {
	return &totals{config: config, services: map[service]*serviceTotals{}}
}

// add analyses a trace, and reports whether it held a turn. A health check does not.
func (t *totals) add(trace *turn, now time.Time) bool {
	t.spans = t.spans[:0]
	for i := range trace.spans {
		t.spans = append(t.spans, &trace.spans[i])
	}
	whole := timeline.Analyze(t.spans)
	if len(whole.Turns) == 0 {
		return false
	}
	into := t.of(trace.service, now)
	if !whole.Turns[0].Joined {
		into.add(whole, t.config.MaxOwners, now)
		return true
	}
	// The trace of stagebar run holds a whole session.
	for _, spans := range whole.SpansByTurn() {
		into.add(timeline.Analyze(spans), t.config.MaxOwners, now)
	}
	return true
}

func (t *totals) of(s service, now time.Time) *serviceTotals {
	if t.services[s] == nil && len(t.services) >= t.config.MaxServices {
		s = service{name: names.Overflow}
	}
	if t.services[s] == nil {
		t.services[s] = &serviceTotals{since: now, duration: newHistogram(durationBounds), occupancy: newHistogram(occupancyBounds)}
	}
	t.services[s].last = now
	return t.services[s]
}

// add takes the timeline of one turn.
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

// label returns the series for an owner. A span's name can hold a URL with a key
// in it, so a name that is not known yet is cleaned as it is for a report.
func label(owner string, known map[string]float64, maxOwners int) string {
	if _, ok := known[owner]; ok {
		return owner
	}
	owner = scrub.Name(owner)
	if _, ok := known[owner]; ok || len(known) < maxOwners {
		return owner
	}
	return names.Overflow
}
