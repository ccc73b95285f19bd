package overview

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/compare/stats"
	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/rank"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

// A turn's length depends on the task, and so cannot say whether an update slowed the agent. These
// figures hardly do. They differ between models, so they are of the model that was used the most. The
// calls of one session are alike, so a session is one sample, and two groups get a rank test.

// figure is one of them.
type figure struct {
	key, title string
	show       func(float64) string
}

func showTime(ms float64) string { return words.Time(words.FromMillis(ms)) }

const (
	firstToken = iota
	tokensASecond
	cachedShare
	hookTime
	startUp
	figureCount
)

var figures = [figureCount]figure{
	firstToken:    {"first_token_ms", "first token", showTime},
	tokensASecond: {"tokens_a_second", "tokens a second", func(rate float64) string { return fmt.Sprintf("%.0f", rate) }},
	cachedShare:   {"cached_share", "cached", func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }},
	hookTime:      {"hook_ms", "a hook", showTime},
	startUp:       {"start_up_ms", "start-up", showTime},
}

// Speed has the medians over a group's sessions. One that no session shows is nil.
type Speed struct {
	Model         string   `json:"model"`
	FirstTokenMS  *float64 `json:"first_token_ms"`
	TokensASecond *float64 `json:"tokens_a_second"`
	CachedShare   *float64 `json:"cached_share"`
	HookMS        *float64 `json:"hook_ms"`
	StartUpMS     *float64 `json:"start_up_ms"`

	family  string // groups are compared only within one
	samples [figureCount][]float64
}

func (s *Speed) medians() [figureCount]**float64 {
	return [...]**float64{&s.FirstTokenMS, &s.TokensASecond, &s.CachedShare, &s.HookMS, &s.StartUpMS}
}

// leastWritten is how many tokens a reply needs for the wait before them to weigh little.
const leastWritten = 200

// leastReplies is how many of those a group needs, since one may hold a retry or a search that no log shows.
const leastReplies = 5

// sitting is the part of a session that is in one group.
type sitting struct {
	group   *Group
	session string
}

// measureSpeed takes the group of each turn.
func measureSpeed(r *analysis.Run, ofTurn []*Group, familyOf func(*timeline.Turn) string) {
	models := mostUsed(r, familyOf)
	values := map[sitting]*[figureCount][]float64{}
	add := func(turn int32, figure int, value float64) {
		key := sitting{ofTurn[turn], cmp.Or(r.Turns[turn].Session, strconv.Itoa(int(turn)))}
		if values[key] == nil {
			values[key] = new([figureCount][]float64)
		}
		values[key][figure] = append(values[key][figure], value)
	}
	var began int64 // a command that has made no model call yet
	for _, start := range tree.ByStart(r.Nodes) {
		switch n := &r.Nodes[start.Index]; {
		case n.Has(span.Command):
			began = n.Start
		case n.Turn == tree.None:
		case n.Name == work.OwnerHooks:
			add(n.Turn, hookTime, words.Millis(n.Length()))
		case n.Kind == work.ModelCall:
			if began != 0 && !n.Has(span.Logged) && !r.Interactive { // A person's first prompt is no start-up.
				add(n.Turn, startUp, words.Millis(time.Duration(n.Start-began)))
				began = 0
			}
			if n.Facts().Model == models[familyOf(&r.Turns[n.Turn])] && n.ErrorType() == "" {
				measureCall(n, func(figure int, value float64) { add(n.Turn, figure, value) })
			}
		}
	}
	for i, g := range ofTurn {
		if family := familyOf(&r.Turns[i]); g.Speed == nil {
			g.Speed = &Speed{Model: models[family], family: family}
		}
	}
	replies := map[*Group]int{}
	for key, own := range values {
		replies[key.group] += len(own[tokensASecond])
	}
	for key, own := range values {
		for figure, measured := range own {
			if len(measured) > 0 && (figure != tokensASecond || replies[key.group] >= leastReplies) {
				key.group.Speed.samples[figure] = append(key.group.Speed.samples[figure], median(measured))
			}
		}
	}
	for _, g := range ofTurn {
		for figure, into := range g.Speed.medians() {
			if samples := g.Speed.samples[figure]; len(samples) > 0 && *into == nil {
				*into = new(math.Round(median(samples)*1000) / 1000)
			}
		}
	}
}

func measureCall(n *tree.Node, add func(figure int, value float64)) {
	facts := n.Facts()
	wait := facts.Until(work.FirstToken)
	if wait.Known() {
		add(firstToken, words.Millis(time.Duration(wait.N())))
	}
	if writing := n.Length() - time.Duration(wait.N()); facts.OutputTokens.N() >= leastWritten && writing > 0 {
		add(tokensASecond, float64(facts.OutputTokens.N())/writing.Seconds())
	}
	if facts.CachedTokens.Known() && facts.InputTokens.N() > 0 {
		add(cachedShare, float64(facts.CachedTokens.N())/float64(facts.InputTokens.N()))
	}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return rank.Percentile(values, 50)
}

// mostUsed returns the model with the most calls in each family.
func mostUsed(r *analysis.Run, familyOf func(*timeline.Turn) string) map[string]string {
	type use struct{ family, model string }
	calls, most := map[use]int{}, map[string]string{}
	for _, c := range r.Calls {
		if c.Kind == work.ModelCall {
			u := use{familyOf(&r.Turns[c.Turn]), c.Facts().Model}
			if calls[u]++; calls[u] > calls[use{u.family, most[u.family]}] {
				most[u.family] = u.model
			}
		}
	}
	return most
}

// Change compares a figure in two groups that follow one another.
type Change struct {
	From        string  `json:"from"`
	To          string  `json:"to"`
	Figure      string  `json:"figure"`
	Before      float64 `json:"before"`
	After       float64 `json:"after"`
	P           float64 `json:"p"`
	BeyondNoise bool    `json:"beyond_noise"`

	figure int
}

const (
	// leastSessions is how many each side needs for a rank test to show anything.
	leastSessions = 4
	// leastChange is the share below which a change is not worth a word, however sure.
	leastChange = 0.05
)

// Changes compares each group that has enough sessions with the last such one before it.
func Changes(groups []*Group) (changes []Change) {
	for figure := range figures {
		var before *Group
		for _, g := range groups {
			if g.Speed == nil || len(g.Speed.samples[figure]) < leastSessions {
				continue
			}
			if before != nil && before.Speed.family == g.Speed.family {
				changes = append(changes, Change{
					From: before.Key, To: g.Key, Figure: figures[figure].key, figure: figure,
					Before: **before.Speed.medians()[figure], After: **g.Speed.medians()[figure],
					P: stats.Median.Test(before.Speed.samples[figure], g.Speed.samples[figure], false),
				})
			}
			before = g
		}
	}
	for i, c := range changes { // Among many tests, chance alone would pass some.
		isLarge := math.Abs(c.After-c.Before) >= leastChange*c.Before
		changes[i].BeyondNoise = isLarge && c.P < stats.Median.Alpha/float64(len(changes))
	}
	return changes
}

// Verdict says in words which changes are beyond their noise.
func Verdict(changes []Change) string {
	var texts []string
	for _, c := range changes {
		if f := figures[c.figure]; c.BeyondNoise {
			texts = append(texts, fmt.Sprintf("from %s to %s, %s went from %s to %s",
				c.From, c.To, f.title, f.show(c.Before), f.show(c.After)))
		}
	}
	switch {
	case len(changes) == 0:
		return fmt.Sprintf("To tell a change from noise takes two rows with %d sessions each.", leastSessions)
	case len(texts) == 0:
		return "None of these changed beyond its noise."
	}
	return "Changed beyond the noise: " + strings.Join(texts, "; ") + "."
}

// Speeds returns a row of headings and then one for each group, with a cell for each figure, and a
// sentence that introduces them. A figure that no group has gets no heading. Groups with no Speed get no rows.
func Speeds(groups []*Group) (rows [][]string, caption string) {
	rows = [][]string{make([]string, figureCount)}
	var models []string
	for _, g := range groups {
		if g.Speed == nil {
			return nil, ""
		}
		row := make([]string, figureCount)
		for figure, value := range g.Speed.medians() {
			if *value != nil {
				row[figure], rows[0][figure] = figures[figure].show(**value), figures[figure].title
			}
		}
		if rows = append(rows, row); !slices.Contains(models, g.Speed.Model) {
			models = append(models, g.Speed.Model)
		}
	}
	return rows, "What does not depend on the task, in a typical session with " + words.List(models, len(models)) + ":"
}

func addSpeeds(p *screen.Page, groups []*Group, labels []string) {
	rows, caption := Speeds(groups)
	if rows == nil {
		return
	}
	for i, label := range append([]string{""}, labels...) {
		rows[i] = append([]string{label}, rows[i]...)
	}
	p.Gap()
	p.Wrap("", caption)
	p.Table("Lrrrrr", rows)
	p.Wrap("", Verdict(Changes(groups)))
}
