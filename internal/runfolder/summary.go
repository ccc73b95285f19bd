package runfolder

import (
	"cmp"
	"io"
	"math"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/analysis/rank"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
	"github.com/stagebar/stagebar/internal/words"
)

// Summary is summary.json.
type Summary struct {
	Format    int                    `json:"format"`
	WallMS    *float64               `json:"wall_ms"`
	ActiveMS  *float64               `json:"active_ms"`
	Spans     maybe.Int              `json:"spans"`
	Stages    map[string]StageTotals `json:"stages"`
	Phases    map[string]StageTotals `json:"phases"`
	Occupancy OccupancyTotals        `json:"occupancy"`
	Wire      WireTotals             `json:"wire"`
	Tool      CallTotals             `json:"tool"`
	Turns     TurnTotals             `json:"turns"`
	Owners    []OwnerTotals          `json:"owners"`
	Passes    PassTotals             `json:"passes"`
	Findings  []Finding              `json:"findings"`
	Settings  map[string]string      `json:"settings"`
	Noted     map[string]string      `json:"noted,omitempty"`
	Lost      analysis.Lost          `json:"lost"`
	Notes     []string               `json:"notes,omitempty"`
	Running   bool                   `json:"running,omitempty"`
}

// StageTotals is one row of the bar.
type StageTotals struct {
	MS    float64   `json:"ms"`
	Bytes maybe.Int `json:"bytes"`
}

// OccupancyTotals sums up the calls in flight.
type OccupancyTotals struct {
	Peak maybe.Int `json:"peak"`
	Mean *float64  `json:"mean"`
}

// CallTotals sums up one sort of call.
type CallTotals struct {
	Calls      maybe.Int `json:"calls"`
	Errors     maybe.Int `json:"errors"`
	Unfinished maybe.Int `json:"unfinished"`
	Peak       maybe.Int `json:"peak"`
}

// TurnTotals sums up the turns. The percentiles are of their active time.
type TurnTotals struct {
	Count maybe.Int `json:"count"`
	P50MS *float64  `json:"p50_ms"`
	P95MS *float64  `json:"p95_ms"`
}

// OwnerTotals is one of the largest owners. The percentiles are of its calls' whole lengths.
type OwnerTotals struct {
	Stage string    `json:"stage"`
	Owner string    `json:"owner"`
	MS    float64   `json:"ms"`
	Count maybe.Int `json:"count"`
	P50MS *float64  `json:"p50_ms"`
	P95MS *float64  `json:"p95_ms"`
}

// mostOwners is how many the summary has. owners.csv has them all.
const mostOwners = 20

// PassTotals says how often the work was done, and what went wrong in all.
type PassTotals struct {
	Count int `json:"count"`
	Shown int `json:"shown"`
	analysis.Trouble
}

// Finding is a finding in JSON.
type Finding struct {
	ID      string   `json:"id"`
	Text    string   `json:"text"`
	Next    string   `json:"next"`
	NotYet  string   `json:"not_yet,omitempty"`
	StakeMS float64  `json:"stake_ms"`
	Project string   `json:"project,omitempty"`
	CostUSD *float64 `json:"cost_usd,omitempty"`
	Try     string   `json:"try,omitempty"`
}

// millisIfKnown turns nanoseconds into milliseconds, and unknown into null.
func millisIfKnown(nanos maybe.Int) *float64 {
	if !nanos.Known() {
		return nil
	}
	return new(words.RoundMillis(time.Duration(nanos.N())))
}

// WriteSummary writes summary.json.
func WriteSummary(w io.Writer, r *analysis.Run) error { return screen.JSON(w, Summarize(r)) }

// Summarize returns a run's totals.
func Summarize(r *analysis.Run) Summary {
	s := Summary{
		Format: layout.Format, Stages: map[string]StageTotals{}, Phases: map[string]StageTotals{},
		Passes: PassTotals{max(len(r.Passes), 1), max(r.Shown, 1), r.AllPasses},
		Owners: ownerTotals(r), Findings: []Finding{},
		Settings: r.Settings, Noted: r.Noted, Lost: r.Lost, Notes: r.Notes, Running: r.Running,
	}
	if s.Settings == nil {
		s.Settings = map[string]string{}
	}
	if len(r.Rows) > 0 {
		s.WallMS, s.ActiveMS = new(words.RoundMillis(r.Rows.Wall())), new(words.RoundMillis(r.Rows.Active()))
	}
	for _, row := range r.Rows {
		into := s.Stages
		if row.IsPhase() {
			into = s.Phases
		}
		into[row.Name] = StageTotals{words.RoundMillis(row.Time), row.Bytes}
	}
	if !r.Bare || len(r.Occupancy) > 0 {
		s.Occupancy = OccupancyTotals{maybe.Of(r.Occupancy.Peak()), new(math.Round(r.Occupancy.Mean()*1e4) / 1e4)}
	}
	for _, f := range r.Findings {
		s.Findings = append(s.Findings, Finding{
			f.ID, f.Text, f.Next, f.NotYet, words.RoundMillis(f.Stake), f.Project, price.Dollars(f.Cost), f.Try,
		})
	}
	if !r.Bare {
		s.Spans = maybe.Of(r.Spans)
		s.Wire, s.Turns.Count = wireTotals(r), maybe.Of(len(r.Turns))
		s.Tool = callTotals(r, r.ToolPeak, func(c timeline.Call) bool { return c.Kind == work.ToolCall })
	}
	if len(r.Turns) > 0 {
		s.Turns.P50MS = new(words.RoundMillis(r.TurnPercentile(50)))
		s.Turns.P95MS = new(words.RoundMillis(r.TurnPercentile(95)))
	}
	return s
}

func ownerTotals(r *analysis.Run) []OwnerTotals {
	var largest []timeline.Owner
	for _, owner := range r.Owners {
		if owner.Stage != work.Idle {
			largest = rank.Keep(largest, owner, mostOwners, func(a, b timeline.Owner) int {
				return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Stage, b.Stage), cmp.Compare(a.Name, b.Name))
			})
		}
	}
	totals := make([]OwnerTotals, len(largest))
	for i, owner := range largest {
		totals[i] = OwnerTotals{
			Stage: owner.Stage.String(), Owner: owner.Name, MS: words.RoundMillis(owner.Time),
			P50MS: millisIfKnown(owner.P50), P95MS: millisIfKnown(owner.P95),
		}
		if owner.Count > 0 {
			totals[i].Count = maybe.Of(owner.Count)
		}
	}
	return totals
}

func callTotals(r *analysis.Run, peak int, counts func(timeline.Call) bool) CallTotals {
	var calls, errors, unfinished int
	for _, c := range r.Calls {
		if !counts(c) {
			continue
		}
		calls++
		if c.Has(span.Unfinished) {
			unfinished++
		} else if c.Has(span.Failed) {
			errors++
		}
	}
	return CallTotals{maybe.Of(calls), maybe.Of(errors), maybe.Of(unfinished), maybe.Of(peak)}
}

func wireTotals(r *analysis.Run) WireTotals {
	w := WireTotals{CallTotals: callTotals(r, r.WirePeak, func(c timeline.Call) bool { return c.Stage == work.Wire })}
	var models, silent int
	for _, c := range r.Calls {
		if c.Kind != work.ModelCall {
			continue
		}
		facts := c.Facts()
		models++
		if !facts.InputTokens.Known() && !facts.OutputTokens.Known() {
			silent++
		}
	}
	w.ModelCalls, w.WithoutTokens = maybe.Of(models), maybe.Of(silent)
	w.Usage, w.Cost, w.WithoutCost = r.Usage(), r.Cost, maybe.Of(r.UnpricedCalls())
	return w
}

// Restore gives a bare run what its saved summary still knows.
func (s Summary) Restore(r *analysis.Run, files []analysis.File) {
	r.Context = analysis.Context{Settings: s.Settings, Noted: s.Noted, Lost: s.Lost, Notes: s.Notes, Files: files}
	r.AllPasses, r.Findings = s.Passes.Trouble, nil
	for _, f := range s.Findings {
		r.Findings = append(r.Findings, findings.Finding{
			ID: f.ID, Text: f.Text, Next: f.Next, NotYet: f.NotYet, Try: f.Try, Stake: words.FromMillis(f.StakeMS),
		})
	}
}
