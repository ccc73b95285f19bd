package watch

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

const (
	// otherLines is about how many lines a frame has beside the open calls.
	otherLines = 18
	leastCalls = 3
	mostOwners = 3
	// staleFrom is the age from which the frame says how old its summary is.
	staleFrom = 2 * time.Second
)

// Draw writes a frame that fits a terminal of that size.
func (w *Watcher) Draw(out io.Writer, width, height int) error {
	p := screen.NewPage(width)
	p.Wrap("", w.headline())
	if w.recent.damaged > 0 {
		p.Line("%s of the trace could not be read.", words.Count(w.recent.damaged, "line"))
	}
	if w.summary != nil && w.recent.last > 0 {
		p.Gap()
		w.drawCalls(p, max(height-otherLines, leastCalls))
		p.Gap()
		if age := time.Duration(w.now - w.summary.to); age >= staleFrom {
			p.Line("as of %s ago:", age.Round(time.Second))
		}
		w.summary.drawTurn(p, w.state == running)
		p.Gap()
		w.summary.drawMinute(p)
	}
	return p.Print(out)
}

func (w *Watcher) headline() string {
	if w.recent.last == 0 {
		return fmt.Sprintf("%s: %s", w.dir, w.state)
	}
	return fmt.Sprintf("%s: %s, at %s", w.dir, w.state, time.Unix(0, w.now).Format(time.DateTime))
}

func (w *Watcher) drawCalls(p *screen.Page, most int) {
	calls := w.recent.openCalls(w.now)
	if len(calls) == 0 {
		p.Line("No call is open.")
		return
	}
	title := words.Count(len(calls), "open call")
	if w.state != running {
		title = words.Count(len(calls), "unfinished call")
	}
	rows := [][]string{{title, "age", "phase", "since last byte"}}
	for _, c := range calls[:min(len(calls), most)] {
		rows = append(rows, []string{"  " + c.name, words.Time(c.age), c.phase, document.Time(c.silence)})
	}
	p.Table("Lrlr", rows)
	if len(calls) > most {
		p.Line("  and %d younger", len(calls)-most)
	}
}

func (s *summary) drawTurn(p *screen.Page, live bool) {
	turn := s.turn
	if turn == nil {
		p.Line("No turn has begun.")
		return
	}
	label, spent := "last turn     ", words.Time(turn.Active())+" active"
	if s.turnOpen && live {
		label = "current turn  "
	}
	if s.turnCut {
		spent = "over " + spent
	}
	facts := []string{spent, words.Count(turn.Calls, "call")}
	if turn.Name != "" {
		facts = slices.Insert(facts, 0, turn.Name)
	}
	if tokens := turn.Usage; tokens.InputTokens.Known() {
		facts = append(facts, document.Number(tokens.InputTokens)+" tokens in")
	}
	if tokens := turn.Usage; tokens.OutputTokens.Known() {
		facts = append(facts, document.Number(tokens.OutputTokens)+" out")
	}
	if s.others > 0 {
		facts = append(facts, words.Count(s.others, "older turn")+" open")
	}
	p.Fill(label, "   ", facts...)

	var rows timeline.Rows
	for stage := work.Walk; stage <= work.Idle; stage++ {
		rows = append(rows, timeline.Row{Name: stage.String(), Time: turn.Stages[stage]})
	}
	p.Fill("  ", "   ", largestFirst(rows)...)
}

func (s *summary) drawMinute(p *screen.Page) {
	rows := s.rows()
	if s.length() < window {
		p.Line("last %s", words.Time(s.length()))
	} else {
		p.Line("last minute")
	}
	report.AddBars(p, report.Bar{Rows: rows})
	p.Fill("  ", "   ", largestFirst(rows)...)

	var owners timeline.Rows
	for _, owner := range s.minute.Owners {
		// A start-up that the window cuts may be no start-up at all.
		if (owner.Stage < work.Other || owner.Name == work.OwnerHooks) && owner.Name != owner.Stage.String() {
			owners = append(owners, timeline.Row{Name: owner.Name, Time: owner.Time})
		}
	}
	if texts := largestFirst(owners); len(texts) > 0 {
		p.Fill("  most: ", "   ", texts[:min(len(texts), mostOwners)]...)
	}

	p.Gap()
	p.Line("in flight, oldest on the left   peak %s", document.Number(maybe.Of(s.minute.Occupancy.Peak())))
	var graph []byte
	for _, peak := range s.peaks(p.Width - len("[]")) {
		graph = append(graph, markOf(peak))
	}
	p.Line("[%s]", graph)
}

// largestFirst returns each row that has time as "NAME TIME".
func largestFirst(rows timeline.Rows) (texts []string) {
	byTime := func(a, b timeline.Row) int { return cmp.Compare(b.Time, a.Time) }
	for _, row := range slices.SortedStableFunc(slices.Values(rows), byTime) {
		if row.Time >= time.Millisecond {
			texts = append(texts, row.Name+" "+words.Time(row.Time))
		}
	}
	return texts
}

// markOf gives a number of calls one character.
func markOf(inFlight int) byte {
	switch {
	case inFlight == 0:
		return '.'
	case inFlight > 9:
		return '+'
	}
	return strconv.Itoa(inFlight)[0]
}
