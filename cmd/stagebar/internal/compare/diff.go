package compare

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"

	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/result"
	"github.com/stagebar/stagebar/internal/timeline"
	"github.com/stagebar/stagebar/internal/words"
)

// MinSamples is the fewest a side with which the rank test can show a difference.
const MinSamples = 4

// The measures that are sums of stages.
const (
	Wall   = "wall"
	Active = "active"
)

// Diff is the comparison of two sides, and the output of diff --json.
type Diff struct {
	Before   Totals          `json:"before"`
	After    Totals          `json:"after"`
	Settings []SettingChange `json:"changed_settings"`
	Tested   bool            `json:"tested"`
	Times    []Change        `json:"times"` // wall, active, and then each stage and phase
	Entered  []string        `json:"files_entered"`
	Left     []string        `json:"files_left"`
	Gate     *Verdict        `json:"gate,omitempty"`

	before, after *Side
}

// Totals is what one side has beside its times.
type Totals struct {
	Name      string            `json:"name"`
	Samples   int               `json:"samples"`
	Occupancy result.Occupancy  `json:"occupancy"`
	Wire      result.WireTotals `json:"wire"`
	Tool      result.CallTotals `json:"tool"`
}

// SettingChange is a variable of the experiment that differs.
type SettingChange struct {
	Key    string `json:"key"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Change is one measure on both sides. A side that lacks it has nil.
type Change struct {
	Name        string    `json:"name"`
	Before      *Estimate `json:"before"`
	After       *Estimate `json:"after"`
	DeltaMS     *float64  `json:"change_ms"`
	P           *float64  `json:"p"` // nil if untested
	Significant bool      `json:"significant"`
}

// Estimate is a median, with its 95% interval where there are enough samples for one.
type Estimate struct {
	MS    float64   `json:"ms"`
	Low   *float64  `json:"low_ms"`
	High  *float64  `json:"high_ms"`
	Bytes maybe.Int `json:"bytes"`

	sample *benchmath.Sample
}

// New compares two sides. Unless allowMixed, more than one variable is an error.
func New(before, after *Side, allowMixed bool) (*Diff, error) {
	d := &Diff{
		Before: before.totals(), After: after.totals(), before: before, after: after,
		Settings: []SettingChange{}, Times: []Change{},
		Tested: min(len(before.Samples), len(after.Samples)) >= MinSamples,
	}
	if len(before.Samples) == 0 != (len(after.Samples) == 0) && (before.Summary.Occupancy.Mean == nil || after.Summary.Occupancy.Mean == nil) {
		return nil, errors.New("one side has only stage times and the other only occupancy, so there is nothing to compare")
	}
	if before.Summary.Spans.Known() && after.Summary.Spans.Known() { // A bare CSV file has no settings to differ.
		d.Settings = append(d.Settings, changedSettings(before.Summary.Settings, after.Summary.Settings)...)
	}
	if err := d.checkMixed(); err != nil && !allowMixed {
		return nil, fmt.Errorf("%w; change one thing at a time, or pass --allow-mixed", err)
	}
	names := []string{Wall, Active}
	for _, rows := range slices.Concat(before.Samples, after.Samples) {
		for _, row := range rows {
			if !slices.Contains(names, row.Name) {
				names = append(names, row.Name)
			}
		}
	}
	if len(before.Samples)+len(after.Samples) > 0 {
		for _, name := range names {
			d.Times = append(d.Times, d.change(name))
		}
	}
	d.Entered, d.Left = onlyIn(after.Files, before.Files), onlyIn(before.Files, after.Files)
	return d, nil
}

func (s *Side) totals() Totals {
	return Totals{s.Name, len(s.Samples), s.Summary.Occupancy, s.Summary.Wire, s.Summary.Tool}
}

func changedSettings(before, after map[string]string) (changes []SettingChange) {
	all := map[string]string{}
	maps.Copy(all, before)
	maps.Copy(all, after)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if before[key] != after[key] {
			changes = append(changes, SettingChange{key, before[key], after[key]})
		}
	}
	return changes
}

func (c SettingChange) String() string {
	return fmt.Sprintf("%s (from %s to %s)", c.Key, cmp.Or(c.Before, "unset"), cmp.Or(c.After, "unset"))
}

func (d *Diff) checkMixed() error {
	for _, side := range []*Side{d.before, d.after} {
		if len(side.mixed) > 0 {
			return fmt.Errorf("the runs in %s are no samples of one thing: they differ in %s", side.Name, words.List(side.mixed, 20))
		}
	}
	if len(d.Settings) < 2 {
		return nil
	}
	var changes []string
	for _, change := range d.Settings {
		changes = append(changes, change.String())
	}
	return fmt.Errorf("%d settings changed: %s", len(changes), words.List(changes, len(changes)))
}

func (d *Diff) change(name string) Change {
	c := Change{Name: name, Before: d.before.estimate(name), After: d.after.estimate(name)}
	if c.Before == nil || c.After == nil {
		return c
	}
	c.DeltaMS = new(result.Millis(result.FromMillis(c.After.MS - c.Before.MS)))
	if d.Tested {
		test := benchmath.AssumeNothing.Compare(c.Before.sample, c.After.sample)
		c.P, c.Significant = &test.P, test.P < benchmath.DefaultThresholds.CompareAlpha
	}
	return c
}

func (s *Side) estimate(name string) *Estimate {
	var values []float64
	for _, rows := range s.Samples {
		switch {
		case name == Wall:
			values = append(values, words.Millis(rows.Wall()))
		case name == Active:
			values = append(values, words.Millis(rows.Active()))
		case slices.ContainsFunc(rows, func(r timeline.Row) bool { return r.Name == name }):
			values = append(values, words.Millis(rows.Get(name).Time))
		}
	}
	if len(values) == 0 {
		return nil
	}
	e := &Estimate{sample: benchmath.NewSample(values, &benchmath.DefaultThresholds), Bytes: s.median().Get(name).Bytes}
	summary := benchmath.AssumeNothing.Summary(e.sample, 0.95)
	if e.MS = result.Millis(result.FromMillis(summary.Center)); !math.IsInf(summary.Lo, 0) && !math.IsInf(summary.Hi, 0) {
		e.Low, e.High = &summary.Lo, &summary.Hi
	}
	return e
}

func (s *Side) median() timeline.Rows { return s.Samples[result.MedianPass(s.Samples)] }

// onlyIn returns the files that are in one prompt and not in the other.
func onlyIn(files, others []result.File) []string {
	if files == nil || others == nil {
		return nil
	}
	packed, paths := map[string]bool{}, []string{}
	for _, f := range others {
		packed[f.Path] = f.PackedBytes > 0
	}
	for _, f := range files {
		if f.PackedBytes > 0 && !packed[f.Path] {
			paths = append(paths, f.Path)
		}
	}
	return paths
}
