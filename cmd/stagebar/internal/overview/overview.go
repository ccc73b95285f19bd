package overview

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/words"
)

// oneScreen is the number of lines that the overview tries to stay within.
const oneScreen = 34

// limits is how much of each list it shows. It uses the first with which it fits.
type limits struct{ findings, owners, turns int }

var allLimits = []limits{{3, 6, 3}, {2, 5, 3}, {1, 6, 3}, {1, 4, 3}, {1, 3, 2}}

// Suits reports whether a run is of several sessions, which the overview shows better than the report.
func Suits(r *analysis.Run) bool { return r.AddsUp && len(r.Sessions()) > 1 }

// Write writes the overview for a terminal of that width.
func Write(w io.Writer, r *analysis.Run, width int) error {
	o := overview{Run: r, headline: Headline(r), shares: sharesOf(r), slowest: slowestTurns(r), remarks: Remarks(r)}
	most := allLimits[len(allLimits)-1]
	for _, candidate := range allLimits {
		if o.layOut(candidate, screen.FullWidth).Height() <= oneScreen {
			most = candidate
			break
		}
	}
	return o.layOut(most, width).Print(w)
}

type overview struct {
	*analysis.Run
	headline, remarks []string
	shares            []share
	slowest           []SlowTurn
}

// Headline returns the size of a run in a few figures.
func Headline(r *analysis.Run) []string {
	sessions, projects := r.Sessions(), map[string]bool{}
	for _, s := range sessions {
		if s.Project != "" {
			projects[s.Project] = true
		}
	}
	what := words.Count(len(sessions), "session")
	switch {
	case len(sessions) == 0:
		what = words.Count(len(r.Turns), "turn")
	case len(projects) == 1:
		what += " in " + slices.Collect(maps.Keys(projects))[0]
	case len(projects) > 1:
		what += " in " + words.Count(len(projects), "project")
	}
	parts := []string{days(time.Unix(0, r.Start), time.Unix(0, r.End)), what, "at work " + words.Time(r.Rows.Active())}
	switch {
	case r.Cost.Known() && r.IsPartial:
		parts = append(parts, "over "+words.Money(r.Cost))
	case r.Cost.Known():
		parts = append(parts, words.Money(r.Cost))
	}
	return parts
}

// days names a stretch as people do, such as "22 to 29 December".
func days(first, last time.Time) string {
	end := "2 January"
	if last.Year() != time.Now().Year() || first.Year() != last.Year() {
		end += " 2006"
	}
	switch {
	case first.Year() != last.Year():
		return first.Format("2 Jan 2006") + " to " + last.Format("2 Jan 2006")
	case first.Month() != last.Month():
		return first.Format("2 January") + " to " + last.Format(end)
	case first.Day() != last.Day():
		return first.Format("2") + " to " + last.Format(end)
	}
	return last.Format(end)
}

func (o overview) layOut(most limits, width int) *screen.Page {
	p := screen.NewPage(width)
	p.Fill("", "   ", o.headline...)
	shown := o.Findings[:min(len(o.Findings), most.findings)]
	for _, f := range shown {
		f.NotYet = ""
		report.AddFinding(p, f)
	}
	o.addShares(p, most.owners)
	if remarks := slices.Concat(o.remarks, alsoFound(o.Findings[len(shown):])); len(remarks) > 0 {
		p.Gap()
		p.Wrap("", strings.Join(remarks, " "))
	}
	o.addSlowest(p, most.turns)
	if notes := slices.DeleteFunc(append(slices.Clone(o.Notes), document.Unpriced(o.Run)), isEmpty); len(notes) > 0 {
		p.Gap()
		p.Wrap("", strings.Join(notes, " "))
	}
	return p
}

func isEmpty(text string) bool { return text == "" }

func alsoFound(others []findings.Finding) []string {
	var ids []string
	for _, f := range others {
		id := "[" + f.ID + "]"
		if f.Project != "" {
			id += " in " + f.Project
		}
		if f.Cost.Known() {
			id += " for " + words.Money(f.Cost)
		}
		ids = append(ids, id)
	}
	if len(ids) == 0 {
		return nil
	}
	return []string{"Also found: " + words.List(ids, len(ids)) + "; see --html or --json."}
}

// Remarks has what lies outside the shares, or across them.
func Remarks(r *analysis.Run) (texts []string) {
	for _, o := range r.Owners {
		isSaid := len(r.Findings) > 0 && r.Findings[0].ID == "approvals"
		if o.Name != work.OwnerApproval || o.Time < time.Second || isSaid {
			continue
		}
		text := "They also waited " + words.Time(o.Time) + " for your approval"
		if len(o.Processes) > 0 {
			text += ", most often for " + slices.MaxFunc(o.Processes,
				func(a, b timeline.Share) int { return a.Runs - b.Runs }).Name
		}
		texts = append(texts, text+".")
	}
	subAgents := r.SubAgents()
	var cost maybe.Int
	for _, sub := range subAgents {
		cost = cost.Plus(sub.Cost)
	}
	if cost.Known() {
		texts = append(texts, fmt.Sprintf("%s of the cost went on %s.", words.Money(cost),
			words.Count(len(subAgents), "sub-agent")))
	}
	return texts
}

func (o overview) addShares(p *screen.Page, mostOwners int) {
	active, named := o.Rows.Active(), o.ownersToName(mostOwners)
	var rows [][]string
	var tails []string
	for _, s := range o.shares {
		if s.time < active/200 {
			continue
		}
		tail := screen.PadLeft(words.Share(s.time, active), 4) + "  " + gauge(s.time, active, p.Width/5)
		if s.cost.Known() {
			tail += "  " + words.Money(s.cost)
		}
		rows, tails = append(rows, []string{string(s.kind), words.Time(s.time)}), append(tails, tail)
		for _, owner := range s.owners[:named[s.kind]] {
			name := screen.Clip("  "+owner.name, p.Width*2/5)
			rows, tails = append(rows, []string{name, words.Time(owner.time)}), append(tails, owner.detail)
		}
	}
	p.Gap()
	for i, line := range p.Columns("Lr", rows) {
		p.Line("%s  %s", line, tails[i])
	}
}

// ownersToName returns how many of each kind's owners are shown. The largest come first, but a kind
// with a tenth of the time names one before any names two: the models would else crowd out every command.
func (o overview) ownersToName(most int) map[Kind]int {
	type candidate struct {
		kind   Kind
		weight time.Duration
	}
	active := o.Rows.Active()
	var all []candidate
	for _, s := range o.shares {
		for i, owner := range s.owners {
			switch {
			case owner.time < active/100:
			case i == 0 && s.time >= active/10:
				all = append(all, candidate{s.kind, active + owner.time})
			default:
				all = append(all, candidate{s.kind, owner.time})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(b.weight, a.weight) })
	named := map[Kind]int{}
	for _, c := range all[:min(len(all), most)] {
		named[c.kind]++
	}
	return named
}

func gauge(part, whole time.Duration, width int) string {
	filled := min(int(math.Round(float64(part)/float64(max(whole, 1))*float64(width))), width)
	return strings.Repeat("#", filled) + strings.Repeat(".", width-filled)
}

// SlowTurn is one of the slowest turns.
type SlowTurn struct {
	Started  time.Time `json:"started"`
	Project  string    `json:"project"`
	Session  string    `json:"session"`
	Turn     int       `json:"turn"`
	ActiveMS float64   `json:"active_ms"`
	CostUSD  *float64  `json:"cost_usd"`
	// Mostly is what took the longest in it, and Resume the command that goes on with its session.
	Mostly string `json:"mostly"`
	Resume string `json:"resume,omitempty"`
	Title  string `json:"title,omitempty"`
}

func slowestTurns(r *analysis.Run) (slowest []SlowTurn) {
	order := r.TurnsByTime()
	for _, index := range slices.Backward(order[max(len(order)-allLimits[0].turns, 0):]) {
		turn := &r.Turns[index]
		slowest = append(slowest, SlowTurn{
			Started: time.Unix(0, turn.Start).Truncate(time.Second), Project: turn.Project, Session: turn.Session,
			Turn:     turn.Number,
			ActiveMS: words.RoundMillis(turn.Active()), CostUSD: price.Dollars(turn.Cost),
			Mostly: mostly(r, int32(index)), Resume: Resume(r, turn), Title: r.Titles[turn.Session],
		})
	}
	return slowest
}

// plainID needs no quotes in a shell, and cannot pass for a flag.
var plainID = regexp.MustCompile(`^\w[\w.:-]*$`)

// Resume returns the command that goes on with a turn's session, if one is known.
func Resume(r *analysis.Run, turn *timeline.Turn) string {
	if resume := r.Agents[turn.Agent].Resume; resume != "" && plainID.MatchString(turn.Session) {
		return resume + " " + turn.Session
	}
	return ""
}

// mostly names the command, the tool or the kind that took the longest in a turn.
func mostly(r *analysis.Run, turn int32) (name string) {
	var spans []*span.Span
	for i := range r.Nodes {
		if n := &r.Nodes[i]; n.Turn == turn {
			spans = append(spans, n.Record())
		}
	}
	var longest time.Duration
	for _, s := range sharesOf(&analysis.Run{Timeline: timeline.Analyze(spans)}) {
		candidate := owner{name: string(s.kind), time: s.time}
		if s.kind != Model && len(s.owners) > 0 && s.owners[0].time > s.time/2 {
			candidate.name = s.owners[0].name
		}
		if candidate.time > longest {
			name, longest = candidate.name, candidate.time
		}
	}
	return name
}

func (o overview) addSlowest(p *screen.Page, most int) {
	shown := o.slowest[:min(len(o.slowest), most)]
	if len(shown) == 0 {
		return
	}
	var rows [][]string
	for _, t := range shown {
		rows = append(rows, []string{
			"  " + words.Time(words.FromMillis(t.ActiveMS)), words.Moment(t.Started), screen.Clip(t.Project, 20),
			fmt.Sprint("turn ", t.Turn), t.Mostly,
		})
	}
	p.Gap()
	p.Wrap("", "slowest turns; to see one, add --session ID --turn N")
	for i, line := range p.Columns("rlllL", rows) {
		p.Line("%s", line)
		if id := cmp.Or(shown[i].Resume, shown[i].Session); id != "" {
			p.Wrap("    ", id)
		}
		if shown[i].Title != "" {
			p.Line("    %q", shown[i].Title)
		}
	}
}

// WriteJSON writes the run's summary, with its sessions, its slowest turns and any groups.
func WriteJSON(w io.Writer, r *analysis.Run, by By) error {
	out := struct {
		runfolder.Summary
		Sessions     int        `json:"sessions"`
		SlowestTurns []SlowTurn `json:"slowest_turns"`
		Groups       []*Group   `json:"groups,omitempty"`
		Changes      []Change   `json:"changes,omitempty"`
	}{Summary: runfolder.Summarize(r), Sessions: len(r.Sessions()), SlowestTurns: slowestTurns(r)}
	if by != "" {
		out.Groups = Groups(r, by)
		out.Changes = Changes(out.Groups)
	}
	return screen.JSON(w, out)
}
