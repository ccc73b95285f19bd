package compare

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/runfolder"
)

// mostNamed is how many owners, and how many processes, are compared unasked.
const mostNamed = 50

// Diff is the comparison of two sides, and the output of diff --json.
type Diff struct {
	Before   Totals          `json:"before"`
	After    Totals          `json:"after"`
	Settings []SettingChange `json:"changed_settings"`
	Noted    []SettingChange `json:"changed_noted"` // the endpoint, the model, the tape and the pace
	Tested   bool            `json:"tested"`
	Unit     Unit            `json:"unit"`  // of the changes that follow
	Times    []Change        `json:"times"` // wall, active, and then each stage and phase
	P95      *Change         `json:"p95"`
	// Owners and Processes have the largest change first.
	Owners       []Change      `json:"owners"`
	Processes    []Change      `json:"processes"`
	Tokens       []TokenChange `json:"tokens"`
	RulesAdded   []string      `json:"ignore_rules_added"`
	RulesRemoved []string      `json:"ignore_rules_removed"`
	Entered      []string      `json:"files_entered"`
	Left         []string      `json:"files_left"`
	Gate         *Verdict      `json:"gate,omitempty"`

	before, after *Side
	basis         basis
}

// Totals is what one side's median pass has beside its times.
type Totals struct {
	Name        string                    `json:"name"`
	Samples     int                       `json:"samples"`
	Turns       maybe.Int                 `json:"turns"`
	Occupancy   runfolder.OccupancyTotals `json:"occupancy"`
	Wire        runfolder.WireTotals      `json:"wire"`
	Tool        runfolder.CallTotals      `json:"tool"`
	PromptBytes maybe.Int                 `json:"prompt_bytes"`   // of the largest prompt
	HitRate     *float64                  `json:"cache_hit_rate"` // the share of the input tokens, from 0 to 1
}

// TokenChange is a count of tokens that both sides have.
type TokenChange struct {
	Name        string   `json:"name"`
	Before      float64  `json:"before"`
	After       float64  `json:"after"`
	P           *float64 `json:"p"`
	Significant bool     `json:"significant"`

	change Change
}

// New compares two sides. Unless allowMixed, more than one variable is an error.
func New(before, after *Side, allowMixed bool) (*Diff, error) {
	bothHaveOccupancy := before.summary.Occupancy.Mean != nil && after.summary.Occupancy.Mean != nil
	if (len(before.passes) == 0) != (len(after.passes) == 0) && !bothHaveOccupancy {
		return nil, errors.New("one side has only stage times and the other only occupancy, so there is nothing to compare")
	}
	return newOn(chooseBasis(before, after), before, after, allowMixed)
}

func newOn(b basis, before, after *Side, allowMixed bool) (*Diff, error) {
	d := &Diff{
		Before: before.totals(len(b.before)), After: after.totals(len(b.after)), Tested: b.tested(), Unit: b.unit,
		before: before, after: after, basis: b,
	}
	d.compareSettings()
	if err := d.checkMixed(); err != nil && !allowMixed {
		return nil, fmt.Errorf("%w; change one thing at a time, or pass --allow-mixed", err)
	}
	d.Times, d.Owners, d.Processes, d.Tokens = d.times(), d.largest(ownerKind), d.largest(processKind), d.tokens()
	if tail := b.change(measure{tailKind, P95}); tail.Delta != nil {
		d.P95 = &tail
	}
	d.Entered, d.Left = onlyIn(after.files, before.files), onlyIn(before.files, after.files)
	return d, nil
}

func (s *Side) totals(samples int) Totals {
	wire := s.summary.Wire
	totals := Totals{
		Name: s.name, Samples: samples, Turns: s.turnsPerPass(),
		Occupancy: s.summary.Occupancy, Wire: wire, Tool: s.summary.Tool, PromptBytes: s.promptBytes,
	}
	if wire.CachedTokens.Known() && wire.InputTokens.N() > 0 {
		totals.HitRate = new(rounded(float64(wire.CachedTokens.N()) / float64(wire.InputTokens.N())))
	}
	return totals
}

func (d *Diff) times() []Change {
	passes := slices.Concat(d.before.passes, d.after.passes)
	if len(passes) == 0 {
		return []Change{}
	}
	names := []string{Wall, Active}
	for _, p := range passes {
		for _, row := range p.rows {
			if !slices.Contains(names, row.Name) {
				names = append(names, row.Name)
			}
		}
	}
	before, after := d.before.medianRows(), d.after.medianRows()
	changes := make([]Change, len(names))
	for i, name := range names {
		c := d.basis.change(measure{timeKind, name})
		if c.Before != nil {
			c.Before.Bytes = before.Get(name).Bytes
		}
		if c.After != nil {
			c.After.Bytes = after.Get(name).Bytes
		}
		changes[i] = c
	}
	return changes
}

// largest compares the owners or the processes that took the most time.
func (d *Diff) largest(k kind) []Change {
	sums := namesOf(slices.Concat(d.basis.before, d.basis.after), k)
	names := slices.SortedFunc(maps.Keys(sums), func(a, b string) int {
		return cmp.Or(cmp.Compare(sums[b], sums[a]), cmp.Compare(a, b))
	})
	changes := []Change{}
	for _, name := range names[:min(len(names), mostNamed)] {
		changes = append(changes, d.basis.change(measure{k, name}))
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(b.size(), a.size()) })
	return changes
}

// size returns how much it changed either way, or 0 if that is noise or unknown.
func (c Change) size() float64 {
	if c.Delta == nil || c.P != nil && !c.Significant {
		return 0
	}
	return math.Abs(*c.Delta)
}

func (d *Diff) tokens() []TokenChange {
	changes := []TokenChange{}
	for _, name := range []string{InputTokens, UncachedTokens} {
		if c := d.basis.change(measure{tokenKind, name}); c.Delta != nil {
			changes = append(changes, TokenChange{name, c.Before.Value, c.After.Value, c.P, c.Significant, c})
		}
	}
	return changes
}

// onlyIn returns the files that are in one prompt and not in the other.
func onlyIn(files, others []analysis.File) []string {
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
