package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/rank"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

// describeTurns shows real turns, and no averages, so that each can be looked up.
func (d *Document) describeTurns(r *analysis.Run) {
	if len(r.Turns) < 2 {
		return
	}
	order := r.TurnsByTime()
	slow, slowest := rank.Percentile(order, 95), order[len(order)-1]
	d.Turns = Table{
		Layout: "lrrrL", Head: []string{"of " + words.Count(len(order), "turn"), "turn", "active", "calls", "spent on"},
	}
	d.Turns.Rows = []Row{turnRow(r, "typical (p50)", rank.Percentile(order, 50)), turnRow(r, "slow (p95)", slow)}
	if slowest != slow {
		d.Turns.Rows = append(d.Turns.Rows, turnRow(r, "slowest", slowest))
	}
	d.Turns.Count = len(d.Turns.Rows)

	turn := r.Turns[slowest]
	var about phrases
	about.add(turn.Name != "", turn.Name)
	about.add(!turn.Joined && turn.Session == "", "trace "+turn.Trace.String())
	text := fmt.Sprintf("turn %d%s; --trace slowest shows it alone", turn.Number, bracketed(about))
	d.TurnFacts = []Fact{{"slowest", text}}
}

func turnRow(r *analysis.Run, label string, index int) Row {
	turn := &r.Turns[index]
	var stages []work.Stage
	for stage := work.Walk; stage < work.Idle; stage++ {
		if stage != work.Wait && turn.Stages[stage] > 0 && turn.Stages[stage] >= turn.Active()/Minor {
			stages = append(stages, stage)
		}
	}
	slices.SortStableFunc(stages, func(a, b work.Stage) int { return cmp.Compare(turn.Stages[b], turn.Stages[a]) })
	var spent []string
	for _, stage := range stages[:min(len(stages), 3)] {
		spent = append(spent, fmt.Sprintf("%s %s", stage, words.Share(turn.Stages[stage], turn.Active())))
	}
	if len(stages) > 0 {
		if callee := r.MainCallees(index)[stages[0]]; callee != "" {
			spent[0] += " (" + screen.Clip(callee, 18) + ")"
		}
	}
	return Row{Cells: []string{
		label, fmt.Sprint(turn.Number), words.Time(turn.Active()), words.Number(turn.Calls), strings.Join(spent, ", "),
	}}
}
