package compare

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/result"
	"github.com/stagebar/stagebar/internal/words"
)

// Limit is how much worse one measure may get.
type Limit struct {
	Name    string
	Percent float64
}

// ParseLimit reads "10%" for the active time, or "wire=10%".
func ParseLimit(text string) (Limit, error) {
	limit, number := Limit{Name: Active}, text
	if at := strings.LastIndexAny(text, "=:"); at >= 0 {
		limit.Name, number = strings.TrimSpace(text[:at]), text[at+1:]
	}
	number, hasSign := strings.CutSuffix(strings.TrimSpace(number), "%")
	var err error
	// Without its sign, 0.1 could be a tenth of a percent or of the whole.
	if limit.Percent, err = strconv.ParseFloat(strings.TrimSpace(number), 64); err != nil || !hasSign ||
		limit.Percent < 0 || math.IsNaN(limit.Percent) {
		return limit, fmt.Errorf("%q is not a limit such as 10%% or wire=10%%", text)
	}
	return limit, nil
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

// Judge sets the diff's Gate. A broken agent is not a faster one, so that is checked first.
func (d *Diff) Judge(limits []Limit, allowUntested bool) {
	refusals := d.brokenness()
	if !d.Tested && !allowUntested {
		refusals = append(refusals, fmt.Sprintf("too few samples: %d and %d, where %d a side are needed; repeat the runs, or pass --allow-untested",
			d.Before.Samples, d.After.Samples, MinSamples))
	}
	slower := []string{}
	for _, limit := range limits {
		at := slices.IndexFunc(d.Times, func(c Change) bool { return strings.EqualFold(c.Name, limit.Name) })
		if at < 0 || d.Times[at].DeltaMS == nil {
			refusals = append(refusals, fmt.Sprintf("the two sides do not both have a time for %q", limit.Name))
			continue
		}
		if c := d.Times[at]; (c.Significant || !d.Tested) && *c.DeltaMS > c.Before.MS*limit.Percent/100 {
			slower = append(slower, fmt.Sprintf("%s went from %s to %s, which is past the limit of %g%%",
				c.Name, words.Time(result.FromMillis(c.Before.MS)), words.Time(result.FromMillis(c.After.MS)), limit.Percent))
		}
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

func (d *Diff) brokenness() (reasons []string) {
	before, after := d.before, d.after
	vanished := func(where string, old, updated maybe.Int) {
		if old.N() > 0 && updated.Known() && updated.N() == 0 {
			reasons = append(reasons, fmt.Sprintf("the new side has no calls %s, where the old had some", where))
		}
	}
	vanished("on the wire", d.Before.Wire.Calls, d.After.Wire.Calls)
	vanished("to tools", d.Before.Tool.Calls, d.After.Tool.Calls)
	// The sides may have different numbers of passes.
	more := func(what string, old, updated int64) {
		if updated*before.passes > old*after.passes {
			reasons = append(reasons, fmt.Sprintf("the new side has more %s: %d in %s, against %d in %d",
				what, updated, words.Count(after.passes, "pass"), old, before.passes))
		}
	}
	if len(reasons) == 0 && d.Before.Wire.Calls.Known() {
		more("passes with no calls", before.withoutCalls, after.withoutCalls)
	}
	more("errors", before.errors, after.errors)
	more("unfinished calls", before.unfinished, after.unfinished)
	for _, side := range []*Side{before, after} {
		if side.lost > 0 {
			reasons = append(reasons, fmt.Sprintf("%s lost %s", side.Name, words.Count(side.lost, "span")))
		}
	}
	return reasons
}
