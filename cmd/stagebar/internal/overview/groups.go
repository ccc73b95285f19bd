package overview

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

// By is what turns are grouped by.
type By string

// The ways to group turns.
const (
	ByDay     By = "day"
	ByWeek    By = "week"
	ByProject By = "project"
	BySession By = "session"
	ByAgent   By = "agent"
	ByVersion By = "version"
	ByModel   By = "model"
)

// Ways lists them.
var Ways = []By{ByDay, ByWeek, ByProject, BySession, ByAgent, ByVersion, ByModel}

// Group is the turns that have one key. A day is in the local zone, and a week's key is its Monday.
type Group struct {
	Key      string   `json:"key"`
	Turns    int      `json:"turns"`
	ActiveMS float64  `json:"active_ms"`
	CostUSD  *float64 `json:"cost_usd"`
	// Unpriced counts the model calls that the cost leaves out.
	Unpriced int    `json:"model_calls_without_cost"`
	Title    string `json:"title,omitempty"`
	// Speed is only there by week and by version.
	Speed *Speed `json:"speed,omitempty"`

	first     *timeline.Turn
	active    time.Duration
	cost      maybe.Int
	costsMore bool
}

// KeyOf returns the key of a turn's group. It takes the model of the turn's main loop.
func (by By) KeyOf(turn *timeline.Turn, model string) (key string) {
	start := time.Unix(0, turn.Start)
	switch by {
	case ByDay:
		key = start.Format(time.DateOnly)
	case ByWeek:
		key = start.AddDate(0, 0, -(int(start.Weekday())+6)%7).Format(time.DateOnly)
	case ByProject:
		key = turn.Project
	case BySession:
		key = turn.Session
	case ByAgent:
		key = turn.Agent
	case ByVersion:
		key = turn.Version
	case ByModel:
		key = model
	}
	return cmp.Or(key, work.OwnerUnknown)
}

// Groups returns a run's groups. Days, weeks and versions are in order of time, and the others by their active
// time. By model, a turn is that of its main loop's, while each call's cost is its own model's.
func Groups(r *analysis.Run, by By) (groups []*Group) {
	byKey := map[string]*Group{}
	group := func(turn *timeline.Turn, model string) *Group {
		key := by.KeyOf(turn, model)
		if byKey[key] == nil {
			byKey[key] = &Group{Key: key, first: turn}
			groups = append(groups, byKey[key])
		}
		return byKey[key]
	}
	ofTurn, models := make([]*Group, len(r.Turns)), mainModels(r)
	for i := range r.Turns {
		g := group(&r.Turns[i], models[i])
		ofTurn[i], g.Turns, g.active = g, g.Turns+1, g.active+r.Turns[i].Active()
	}
	for _, c := range r.Calls {
		if c.Kind != work.ModelCall {
			continue
		}
		g := ofTurn[c.Turn]
		if by == ByModel {
			g = group(&r.Turns[c.Turn], c.Facts().Model)
		}
		g.cost, g.costsMore = g.cost.Plus(c.Cost), g.costsMore || c.CostsMore()
		if c.LacksCost() {
			g.Unpriced++
		}
	}
	for _, g := range groups {
		g.ActiveMS, g.CostUSD = words.RoundMillis(g.active), price.Dollars(g.cost)
		if by == BySession {
			g.Title = r.Titles[g.Key]
		}
	}
	switch by {
	case ByDay:
	case ByWeek:
		measureSpeed(r, ofTurn, func(*timeline.Turn) string { return "" })
	case ByVersion:
		slices.SortStableFunc(groups, func(a, b *Group) int {
			return cmp.Or(cmp.Compare(a.first.Agent, b.first.Agent), semver.Compare("v"+a.Key, "v"+b.Key))
		})
		measureSpeed(r, ofTurn, func(turn *timeline.Turn) string { return turn.Agent })
	default:
		slices.SortStableFunc(groups, func(a, b *Group) int { return cmp.Compare(b.active, a.active) })
	}
	return groups
}

// mainModels returns for each turn the model of its longest call outside a sub-agent.
func mainModels(r *analysis.Run) []string {
	models, longest := make([]string, len(r.Turns)), make([]time.Duration, len(r.Turns))
	for _, c := range r.Calls {
		isMain := c.Within == tree.None && !c.Has(span.Aside|span.SubAgent)
		if c.Kind == work.ModelCall && (models[c.Turn] == "" || isMain && c.Length() > longest[c.Turn]) {
			if models[c.Turn] = c.Facts().Model; isMain {
				longest[c.Turn] = c.Length()
			}
		}
	}
	return models
}

// WriteGroups writes a row for each group.
func WriteGroups(w io.Writer, r *analysis.Run, by By, width int) error {
	p, groups := screen.NewPage(width), Groups(r, by)
	p.Fill("", "   ", Headline(r)...)
	var longest time.Duration
	for _, g := range groups {
		longest = max(longest, g.active)
	}
	labels := Labels(groups, by)
	rows := [][]string{{string(by), "turns", "active", "cost", ""}}
	for i, g := range groups {
		cost := words.Money(g.cost)
		if g.costsMore && g.cost.Known() {
			cost = ">" + cost
		}
		rows = append(rows, []string{labels[i], words.Number(g.Turns), words.Time(g.active), cost,
			gauge(g.active, longest, 12)})
	}
	p.Gap()
	for i, line := range p.Columns("Lrrrl", rows) {
		if p.Line("%s", line); i > 0 && groups[i-1].Title != "" {
			p.Line("  %q", groups[i-1].Title)
		}
	}
	addSpeeds(p, groups, labels)
	if by == ByModel {
		p.Gap()
		p.Wrap("", "A turn counts whole for its main model, with its tools and sub-agents. A call's cost is its own model's.")
	}
	if unpriced := document.Unpriced(r); unpriced != "" {
		p.Gap()
		p.Wrap("", unpriced)
	}
	return p.Print(w)
}

// Labels returns what to call each group.
func Labels(groups []*Group, by By) []string {
	labels, idLength := make([]string, len(groups)), lengthToTellApart(groups)
	for i, g := range groups {
		labels[i] = g.Key
		day, _ := time.Parse(time.DateOnly, g.Key) // It is only used where the key is one.
		switch by {
		case ByDay:
			labels[i] = day.Format("Mon 2 Jan")
		case ByWeek:
			labels[i] = day.Format("from 2 Jan")
		case ByVersion:
			labels[i] = strings.TrimSpace(g.first.Agent + " " + g.Key)
		case BySession:
			started := time.Unix(0, g.first.Start).Format("Mon _2 Jan")
			labels[i] = fmt.Sprintf("%-*.*s  %s  %s", idLength, idLength, g.Key, started, g.first.Project)
		default:
		}
	}
	return labels
}

// lengthToTellApart returns how much of the keys' starts it takes to choose one.
func lengthToTellApart(groups []*Group) int {
	keys := make([]string, len(groups))
	for i, g := range groups {
		keys[i] = g.Key
	}
	slices.Sort(keys)
	length := 8
	for i := 1; i < len(keys); i++ {
		for length < len(keys[i-1]) && strings.HasPrefix(keys[i], keys[i-1][:length]) {
			length++
		}
	}
	return length
}
