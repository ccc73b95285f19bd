package compare

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

// Trial is the diff of passes that were made in turns, without and with one change.
type Trial struct {
	*Diff
	saving  saving
	isMuted bool // no row counts as changed
}

// NewTrial compares two sides that ended at one of the looks, and judges them by any limits. It
// returns an error if the new side is broken, since its time then says nothing.
func NewTrial(before, after *Side, looks Looks, limits []Limit) (*Trial, error) {
	b := basis{unit: PerPass, before: before.wholePasses(), after: after.wholePasses(), alpha: looks.alpha()}
	if !b.tested() {
		return nil, errors.New("too few passes were recorded whole")
	}
	d, err := newOn(b, before, after, false)
	if err != nil {
		return nil, err
	}
	if reasons := d.brokenness(); len(reasons) > 0 {
		return nil, errors.New(strings.Join(reasons, "; "))
	}
	if len(limits) > 0 {
		d.Judge(limits, false)
	}
	wall := measure{timeKind, Wall}
	t := &Trial{Diff: d, saving: looks.saving(valuesOf(b.before, wall), valuesOf(b.after, wall))}
	// Among dozens of rows one would differ by chance, so they count only once the whole does.
	if t.isMuted = !t.saving.isReal() && (d.Gate == nil || d.Gate.Outcome != Slower); t.isMuted {
		for _, changes := range [][]Change{d.Times, d.Owners, d.Processes} {
			for i := range changes {
				changes[i].Significant = false
			}
		}
		if d.P95 != nil {
			d.P95.Significant = false
		}
	}
	return t, nil
}

func timeText(ms float64) string { return words.Time(words.FromMillis(math.Abs(ms))) }

// answer says what the change saves, with its interval.
func (t *Trial) answer() string {
	s, passes := t.saving, fmt.Sprintf("%d passes a side", t.After.Samples)
	if !s.isReal() {
		verdict := "No difference shows above the noise"
		if s.isNegligible() {
			verdict = "No difference"
		}
		return fmt.Sprintf("%s: of %s, the change saves at most %s and costs at most %s (95%% interval, %s).",
			verdict, timeText(s.of), timeText(max(s.High, 0)), timeText(min(s.Low, 0)), passes)
	}
	verb, least, most := "saves %s of", s.Low, s.High
	if s.Center < 0 {
		verb, least, most = "adds %s to", s.High, s.Low
	}
	return fmt.Sprintf("The change "+verb+" %s, or %.0f%% (95%% interval %s to %s, %s).",
		timeText(s.Center), timeText(s.of), 100*math.Abs(s.Center)/s.of, timeText(least), timeText(most), passes)
}

const (
	mostSources = 3
	// leastSource is the share of a saving from which a row is named as a source of it.
	leastSource = 0.05
)

// sources names where the saving came from, by the finest rows that explain half of it.
func (t *Trial) sources() (named []string) {
	stages := slices.DeleteFunc(slices.Clone(t.Times[2:]), func(c Change) bool { return isPhase(c.Name) })
	best := 0.0
	for _, rows := range [][]Change{t.Processes, t.Owners, stages} {
		var names []string
		explained := 0.0
		for _, c := range rows {
			if c.Significant && -*c.Delta/t.saving.Center >= leastSource && len(names) < mostSources {
				names, explained = append(names, c.Name+" ("+timeText(*c.Delta)+")"), explained-*c.Delta/t.saving.Center
			}
		}
		if explained > best && best < 0.5 {
			named, best = names, explained
		}
	}
	return named
}

// AddAnswer adds the saving, what it came from, and the two bars.
func (t *Trial) AddAnswer(p *screen.Page) {
	p.Gap()
	p.Wrap("", t.answer())
	if t.saving.isReal() {
		if sources := t.sources(); len(sources) > 0 {
			p.Wrap("", "That comes from "+words.List(sources, mostSources)+".")
		}
	}
	p.Gap()
	report.AddBars(p, t.bars()...)
}

// WriteText writes the answer, and then the diff's tables, for a terminal of that width.
func (t *Trial) WriteText(w io.Writer, width int) error {
	p := screen.NewPage(width)
	t.AddAnswer(p)
	p.Gap()
	for _, line := range t.ruleChanges() {
		p.Wrap("", line)
	}
	if t.isMuted {
		p.Wrap("", "Medians; ~ is no clear change. Among so many rows, a small p counts only once the wall time differs.")
	} else {
		p.Wrap("", "Medians; ~ is a change within the noise.")
	}
	t.addTables(p)
	for _, line := range t.verdict() {
		p.Gap()
		p.Wrap("", line)
	}
	return p.Print(w)
}
