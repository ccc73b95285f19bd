package compare

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/words"
)

// Limit is how much worse one measure may get.
type Limit struct {
	Name    string
	Percent float64
}

// ParseLimit reads "10%" for the active time, or "NAME=10%".
func ParseLimit(text string) (Limit, error) {
	name, number := Active, text
	if at := strings.LastIndexAny(text, "=:"); at >= 0 {
		name, number = strings.TrimSpace(text[:at]), text[at+1:]
	}
	// Without its sign, 0.1 could be a tenth of a percent or of the whole.
	number, hasSign := strings.CutSuffix(strings.TrimSpace(number), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !hasSign || percent < 0 || math.IsNaN(percent) {
		return Limit{}, fmt.Errorf("%q is not a limit such as 10%% or wire=10%%", text)
	}
	return Limit{name, percent}, nil
}

// Outcome is what the gate decided.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed"
	Slower  Outcome = "slower"
	Refused Outcome = "refused" // the comparison says nothing about speed
)

// Verdict is the gate's outcome, with its reasons.
type Verdict struct {
	Outcome Outcome  `json:"outcome"`
	Reasons []string `json:"reasons"`
}

// Judge sets the diff's Gate. A limit is broken if the change is both larger than it
// and significant.
func (d *Diff) Judge(limits []Limit, allowUntested bool) {
	refusals := d.brokenness()
	if !d.Tested && !allowUntested {
		refusals = append(refusals, fmt.Sprintf(
			"too few samples: %d and %d, where %d a side are needed; repeat the runs, or pass --allow-untested",
			d.Before.Samples, d.After.Samples, MinSamples))
	}
	slower, doubts := []string{}, []string{}
	for _, limit := range limits {
		m, c, found := d.find(limit.Name)
		if !found {
			doubts = append(doubts, fmt.Sprintf("the two sides do not both have a time or a count for %q", limit.Name))
			continue
		}
		if c.size() >= leastChange && *c.Delta > c.Before.Value*limit.Percent/100 {
			slower = append(slower, fmt.Sprintf("%s went from %s to %s%s, which is past the limit of %g%%",
				c.Name, m.format(c.Before.Value), m.format(c.After.Value), d.perUnit(m), limit.Percent))
		} else if reason, isSure := d.pastLimitWithSlowest(m, c, limit); isSure {
			slower = append(slower, reason)
		} else if reason != "" {
			doubts = append(doubts, reason+"; that may be chance, so repeat the run")
		}
	}
	if len(slower) == 0 { // A limit that is surely broken needs no word on the others.
		refusals = append(refusals, doubts...)
	}
	switch {
	case len(refusals) > 0:
		d.Gate = &Verdict{Refused, refusals}
	case len(slower) > 0:
		d.Gate = &Verdict{Slower, slower}
	default:
		d.Gate = &Verdict{Passed, slower}
	}
}

// find returns the measure that a limit names, if both sides have it. A process comes
// before an owner of its name, which is only the part that nothing else explains.
func (d *Diff) find(name string) (measure, Change, bool) {
	var known []measure
	for _, c := range d.Times {
		known = append(known, measure{timeKind, c.Name})
	}
	known = append(known, measure{tailKind, P95}, measure{tokenKind, InputTokens}, measure{tokenKind, UncachedTokens})
	samples := slices.Concat(d.basis.before, d.basis.after)
	for _, k := range []kind{processKind, ownerKind} {
		for _, owner := range slices.Sorted(maps.Keys(namesOf(samples, k))) {
			known = append(known, measure{k, owner})
		}
	}
	// The exact name first: an agent may have both a tool "Apply" and the stage.
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		for _, m := range known {
			if !same(m.name, name) {
				continue
			}
			if c := d.basis.change(m); c.Delta != nil {
				return m, c, true
			}
		}
	}
	return measure{}, Change{}, false
}

func (m measure) format(value float64) string {
	if m.kind == tokenKind {
		return document.Number(maybe.Of(int64(math.Round(value))))
	}
	return words.Time(words.FromMillis(value))
}

func (d *Diff) perUnit(m measure) string {
	if d.Unit == PerTurn && m.kind != tailKind {
		return " a turn"
	}
	return ""
}
