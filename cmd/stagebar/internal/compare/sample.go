package compare

import (
	"slices"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/compare/stats"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// The measures that are no stage, owner or process.
const (
	Wall           = "wall"
	Active         = "active"
	P95            = "p95" // of the turns' active time
	InputTokens    = "input_tokens"
	UncachedTokens = "uncached_tokens"
)

// kind is a sort of measure. Names are unique only within one.
type kind uint8

const (
	timeKind kind = iota // wall, active, a stage or a phase
	tailKind
	ownerKind
	processKind
	tokenKind
)

type measure struct {
	kind kind
	name string
}

// sample is one pass or one turn. Its values are in milliseconds or tokens.
type sample struct {
	values map[measure]float64
	// complete says that it came from spans. A stage or an owner that it lacks then
	// took no time, where otherwise that is unknown.
	complete bool
}

// pass is one doing of the work.
type pass struct {
	sample
	rows    timeline.Rows
	turns   []sample
	outside outside
}

// passOfRows returns a pass of which only the bar is known.
func passOfRows(rows timeline.Rows) pass {
	p := pass{sample: sample{values: map[measure]float64{}}, rows: rows}
	p.values[measure{timeKind, Wall}] = words.Millis(rows.Wall())
	p.values[measure{timeKind, Active}] = words.Millis(rows.Active())
	for _, row := range rows {
		p.values[measure{timeKind, row.Name}] = words.Millis(row.Time)
	}
	return p
}

func passOf(t *timeline.Timeline) pass {
	p := pass{sample: sampleOf(t), rows: t.Rows}
	if len(t.Turns) == 0 {
		return p
	}
	p.values[measure{tailKind, P95}] = words.Millis(t.TurnPercentile(stats.TailPercent))
	for _, spans := range t.Partition.SpansByTurn() {
		p.turns = append(p.turns, sampleOf(timeline.Analyze(spans)))
	}
	p.outside = outsideOf(t, p.sample, p.turns)
	return p
}

func sampleOf(t *timeline.Timeline) sample {
	values := map[measure]float64{
		{timeKind, Wall}:   words.Millis(t.Rows.Wall()),
		{timeKind, Active}: words.Millis(t.Rows.Active()),
	}
	for _, row := range t.Rows {
		if row.Time > 0 {
			values[measure{timeKind, row.Name}] = words.Millis(row.Time)
		}
	}
	for _, owner := range t.Owners {
		if owner.Stage != work.Idle {
			values[measure{ownerKind, owner.Name}] += words.Millis(owner.Time)
		}
	}
	for _, process := range t.Processes {
		values[measure{processKind, process.Name}] = words.Millis(process.Time)
	}
	tokens := t.Usage()
	if tokens.InputTokens.Known() {
		values[measure{tokenKind, InputTokens}] = float64(tokens.InputTokens.N())
	}
	if tokens.InputTokens.Known() && tokens.CachedTokens.Known() {
		values[measure{tokenKind, UncachedTokens}] = float64(tokens.InputTokens.N() - tokens.CachedTokens.N())
	}
	return sample{values, true}
}

// valuesOf returns a measure in each sample that knows it.
func valuesOf(samples []sample, m measure) (values []float64) {
	absentIsZero := m.kind == timeKind && slices.Contains(work.RowNames(), m.name) || m.kind == ownerKind
	if m.kind == processKind { // With none at all, they may not have been watched.
		absentIsZero = len(namesOf(samples, processKind)) > 0
	}
	if m.kind == ownerKind && (m.name == work.OwnerStartUp || m.name == work.OwnerShutdown) { // Only run sees these.
		absentIsZero = namesOf(samples, ownerKind)[work.OwnerStartUp] > 0
	}
	if m.kind == timeKind && slices.Contains(timedPhases, m.name) && lackPhases(samples) {
		return nil
	}
	for _, s := range samples {
		if value, ok := s.values[m]; ok || absentIsZero && s.complete {
			values = append(values, value)
		}
	}
	return values
}

// timedPhases are the rows of the wire that only some inputs can tell apart.
var timedPhases = func() (rows []string) {
	for phase := range work.Stream + 1 {
		rows = append(rows, phase.Row())
	}
	return rows
}()

// lackPhases reports whether the samples have time on the wire and none of it in a
// timed phase, as an agent's log has. Those phases are then unknown, and not zero.
func lackPhases(samples []sample) (lack bool) {
	for _, s := range samples {
		if slices.ContainsFunc(timedPhases, func(row string) bool { return s.values[measure{timeKind, row}] > 0 }) {
			return false
		}
		lack = lack || s.values[measure{timeKind, work.Unphased.Row()}] > 0
	}
	return lack
}

// namesOf returns the names of one kind of measure, each with its sum over the samples.
func namesOf(samples []sample, k kind) map[string]float64 {
	sums := map[string]float64{}
	for _, s := range samples {
		for m, value := range s.values {
			if m.kind == k {
				sums[m.name] += value
			}
		}
	}
	return sums
}

// averageTurn returns a pass's time for each turn, as [pass.turnsWithOutside] has them.
func (p pass) averageTurn(sharedBy int64) sample {
	average := sample{values: map[measure]float64{}, complete: true}
	for _, turn := range p.turnsWithOutside(sharedBy) {
		for m, value := range turn.values {
			average.values[m] += value / float64(len(p.turns))
		}
	}
	average.values[measure{tailKind, P95}] = p.values[measure{tailKind, P95}]
	return average
}
