package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/internal/words"
)

// turn is a model call and then a tool call, in milliseconds.
type turn struct {
	model, tool   float64
	input, cached int
	flags         span.Flags // of the model call
}

func steady(n int, each turn) []turn { return vary(n, func(int) turn { return each }) }

func vary(n int, each func(i int) turn) []turn {
	turns := make([]turn, n)
	for i := range turns {
		turns[i] = each(i)
	}
	return turns
}

// oneRun returns the side of a service that did these turns, each in a trace of its own.
func oneRun(settings map[string]string, turns []turn) *Side {
	var spans []*span.Span
	now := time.Hour.Nanoseconds()
	for i, each := range turns {
		add := func(s span.Span, ms float64) {
			s.Trace, s.ID = span.TraceID{byte(i + 1)}, uint64(len(spans)+1)
			s.Start, s.End = now, now+int64(words.FromMillis(ms))
			spans = append(spans, &s)
		}
		add(span.Span{Name: "turn"}, each.model+each.tool)
		root := uint64(len(spans))
		facts := *(&span.Span{}).Facts()
		facts.Labels = &span.Labels{Model: "big"}
		if each.input > 0 {
			facts.InputTokens, facts.CachedTokens = maybe.Of(each.input), maybe.Of(each.cached)
		}
		add(span.Span{Name: "wire", Parent: root, Stage: work.Wire, Kind: work.ModelCall, Flags: each.flags, Detail: &facts},
			each.model)
		now = spans[len(spans)-1].End
		if each.tool > 0 {
			add(span.Span{Name: "search", Parent: root, Stage: work.Tool, Kind: work.ToolCall}, each.tool)
		}
		now += time.Minute.Nanoseconds()
	}
	return sideOf("run", analysis.New(spans, analysis.Context{Settings: settings}))
}

// repeated returns a side with that many passes of the same turns.
func repeated(passes int, turns []turn) *Side {
	side := oneRun(nil, turns)
	for range passes - 1 {
		side.passes = append(side.passes, side.passes[0])
		side.health.add(oneRun(nil, turns).health)
	}
	return side
}

func judge(t *testing.T, before, after *Side, limits ...string) *Diff {
	t.Helper()
	d, err := New(before, after, false)
	testkit.Must(t, err)
	var parsed []Limit
	for _, text := range limits {
		limit, err := ParseLimit(text)
		testkit.Must(t, err)
		parsed = append(parsed, limit)
	}
	d.Judge(parsed, false)
	return d
}

func (d *Diff) text() string {
	var out strings.Builder
	_ = d.WriteText(&out, 80)
	return strings.Join(strings.Fields(out.String()), " ")
}

func TestTheTimeForEachTurnIsJudged(t *testing.T) {
	usual, slower := turn{model: 100, tool: 20}, turn{model: 146, tool: 20}
	for _, passes := range []int{1, 2, 6} {
		before := repeated(passes, steady(24, usual))
		more := judge(t, before, repeated(passes, steady(36, usual)), "10%", "wall=10%")
		testkit.Equal(t, more.Gate.Outcome, Passed)
		testkit.Has(t, more.text(), "24 and 36 turns", "turns 24 36 +12")
		testkit.Equal(t, judge(t, before, repeated(passes, steady(16, slower)), "10%", "git add=25%").Gate.Outcome, Slower)
		fewer := judge(t, before, repeated(passes, steady(16, slower)), "10%")
		testkit.Has(t, fewer.text(), "Gate: slower: active went from 120 ms to 166 ms a turn", "big 100.00")
	}
}

func TestRepeatedPassesOfEqualWorkAreComparedWhole(t *testing.T) {
	turns := steady(5, turn{model: 100})
	d := judge(t, repeated(6, turns), repeated(6, turns), "10%")
	testkit.Equal(t, []any{d.Unit, d.Before.Samples, d.Times[1].Before.Value}, []any{PerPass, 6, 500.0})
	testkit.Has(t, judge(t, repeated(3, turns), repeated(3, turns), "10%").text(), "too few samples")
}

func TestALimitOnEachKindOfMeasure(t *testing.T) {
	base := func(i int) turn {
		return turn{model: 1000 + float64(i), tool: float64(i%3/2) * 50, input: 1000, cached: 900}
	}
	limits := []string{"10%", "search=10%", "p95=10%", "input_tokens=10%", "uncached_tokens=150%"}
	for want, change := range map[string]func(i int, each *turn){
		"search went from 16.7 ms to 33.3 ms a turn":     func(_ int, each *turn) { each.tool *= 2 },
		"p95 went from 1.10 s to 1.51 s,":                func(i int, each *turn) { each.model += float64(i/54) * 450 },
		"input_tokens went from 1,000 to 1,200 a turn":   func(_ int, each *turn) { each.input, each.cached = 1200, 1100 },
		"uncached_tokens went from 100 to 1,000 a turn,": func(_ int, each *turn) { each.cached = 0 },
	} {
		after := vary(60, func(i int) turn { each := base(i); change(i, &each); return each })
		gate := judge(t, oneRun(nil, vary(60, base)), oneRun(nil, after), limits...).Gate
		testkit.Equal(t, []any{gate.Outcome, len(gate.Reasons)}, []any{Slower, 1})
		testkit.Has(t, strings.Join(gate.Reasons, ";"), want)
	}
	silent := oneRun(nil, steady(9, turn{model: 5}))
	testkit.Equal(t, judge(t, silent, silent, "uncached_tokens=1%").Gate.Outcome, Refused)
	testkit.Equal(t, judge(t, silent, silent, "serach=1%").Gate.Outcome, Refused)
}

func TestAFewVerySlowTurnsBreakTheLimitOnP95(t *testing.T) {
	usual := func(i int) turn { return turn{model: 2000 + float64(i*37%200)} }
	after := vary(50, usual)
	for i := range 5 {
		after[10*i].model *= 3
	}
	testkit.Equal(t, judge(t, oneRun(nil, vary(60, usual)), oneRun(nil, after), "p95=10%").Gate.Outcome, Slower)
}

func TestTheHitRateIsShown(t *testing.T) {
	hits, misses := steady(1, turn{model: 5, input: 1000, cached: 900}), steady(1, turn{model: 5, input: 1000})
	testkit.Has(t, judge(t, oneRun(nil, hits), oneRun(nil, misses)).text(),
		"cached tokens 900 0 -900", "cache hit rate 90% 0% -90 points")
}

func TestDriftIsNoChange(t *testing.T) {
	for _, passes := range []int{1, 6} {
		d := judge(t, repeated(passes, steady(9, turn{model: 9, tool: 0.02})),
			repeated(passes, steady(9, turn{model: 9, tool: 0.03})), "tool=10%", "0%")
		testkit.Equal(t, []any{d.Gate.Outcome, d.Times[1].Significant}, []any{Passed, false})
	}
}

func TestBrokenCallsRefuseOnlyBeyondChance(t *testing.T) {
	for _, flag := range []span.Flags{span.Unfinished, span.Failed} {
		for broken, want := range map[int]Outcome{1: Passed, 10: Refused} {
			after := steady(40, turn{model: 100})
			for i := range broken {
				after[len(after)-1-i].flags = flag
			}
			testkit.Equal(t, judge(t, oneRun(nil, steady(40, turn{model: 100})), oneRun(nil, after), "10%").Gate.Outcome, want)
		}
	}
}

func TestWhatIsNotedIsShownAndNeverRefused(t *testing.T) {
	side := func(setting, noted, rules string) *Side {
		return oneRun(map[string]string{
			"cap": setting, "noted.endpoint": noted, "noted.tape": noted, "noted.pace": noted, "noted.ignore_rules": rules,
		}, steady(1, turn{model: 5}))
	}
	before := side("1", "a", ".gitignore: *.log\n.gitignore: tmp/")
	after := side("2", "b", ".gitignore: fat/\n.gitignore: *.log")
	after.models = []string{"small"}
	testkit.Has(t, judge(t, before, after).text(), "Changed: cap", "endpoint (from a to b)",
		"model (from big to small)", "pace (", "tape (",
		"1 ignore rule added: .gitignore: fat/ 1 ignore rule removed: .gitignore: tmp/")
}

func TestARuleIsNamedFromTheFilesOfAnEarlierRelease(t *testing.T) {
	side := func(digest string, reasons ...string) *Side {
		s := oneRun(map[string]string{names.SettingIgnores: digest}, steady(1, turn{model: 5}))
		for _, reason := range reasons {
			s.files = append(s.files, analysis.File{Reason: reason})
		}
		return s
	}
	d := judge(t, side("a", ".gitignore:1: *.log", "binary"), side("b", ".gitignore:1: fat/", ".gitignore:2: *.log"))
	testkit.Equal(t, [][]string{d.RulesAdded, d.RulesRemoved}, [][]string{{".gitignore: fat/"}, {}})
}

// A workload returns the length of each turn in one run.
type workload func(r *rand.Rand, i int) float64

var workloads = map[string]workload{
	"noise of 15%": func(r *rand.Rand, _ int) float64 { return 1000 * math.Exp(0.15*r.NormFloat64()) },
	"tasks of 1 to 30 s, noise of 10%": func(r *rand.Rand, i int) float64 {
		return 1000 * float64(1+i*7%30) * math.Exp(0.1*r.NormFloat64())
	},
	"noise of 10%, 1 turn in 100 stuck": func(r *rand.Rand, _ int) float64 {
		if r.IntN(100) == 0 {
			return 20_000
		}
		return 1000 * math.Exp(0.1*r.NormFloat64())
	},
}

// noisyRun returns 60 turns of a workload, in which one call in 100 fails.
func noisyRun(r *rand.Rand, work workload, factor float64) *Side {
	return oneRun(nil, vary(60, func(i int) turn {
		each := turn{model: factor * work(r, i)}
		if r.IntN(100) == 0 {
			each.flags = span.Failed
		}
		return each
	}))
}

func TestSeededTrials(t *testing.T) {
	const trials = 200
	for name, work := range workloads {
		r, unchanged, caught := rand.New(rand.NewPCG(1, 2)), map[Outcome]int{}, 0
		for range trials {
			before := noisyRun(r, work, 1)
			unchanged[judge(t, before, noisyRun(r, work, 1), "0%", "p95=0%").Gate.Outcome]++
			if judge(t, before, noisyRun(r, work, 1.15), "10%").Gate.Outcome == Slower {
				caught++
			}
		}
		figures := fmt.Sprintf("%s: %d false alarms, %d not judged and %d regressions caught, of %d",
			name, unchanged[Slower], unchanged[Refused], caught, trials)
		t.Log(figures)
		// Where the new side alone has stuck turns, it really is slower. At 1 in 100, it has
		// two of them in 7% of the trials, and one in 18%.
		mostAlarms, mostRefused := trials/20, 0
		if strings.Contains(name, "stuck") {
			mostAlarms, mostRefused = trials/10, trials/4
		}
		if unchanged[Slower] > mostAlarms || unchanged[Refused] > mostRefused || caught < trials*9/10 {
			t.Error(figures)
		}
	}
}

func TestWhatOneSideCouldNotSeeIsUnknownThere(t *testing.T) {
	s := &testkit.Sketch{}
	s.Command(150).Model("big", 50, 150).Detail.Phases[work.FirstToken] = maybe.Of(60 * time.Millisecond)
	d := judge(t, sideOf("proxied", analysis.New(s.Spans, analysis.Context{})), oneRun(nil, steady(1, turn{model: 100})))
	c := d.Times[slices.IndexFunc(d.Times, func(c Change) bool { return c.Name == work.FirstToken.Row() })]
	testkit.Equal(t, []any{c.Before.Value, c.After == nil, c.Delta == nil}, []any{60.0, true, true})
	c = d.Owners[slices.IndexFunc(d.Owners, func(c Change) bool { return c.Name == work.OwnerStartUp })]
	testkit.Equal(t, []any{c.Before.Value, c.After == nil}, []any{50.0, true})
}

// command is one pass of an agent whose tools lie between its turns.
func command(startUp int64, turns int, between int64) *Side {
	const model = 100
	s := &testkit.Sketch{}
	root := s.Command(startUp + int64(turns)*(model+between) - between)
	for i := range int64(turns) {
		start := startUp + i*(model+between)
		root.Child("turn", start, start+model+i%2).Model("m", start, start+model+i%2)
	}
	return sideOf("side", analysis.New(s.Spans, analysis.Context{}))
}

func TestTimeOutsideTheTurnsCounts(t *testing.T) {
	before := command(500, 6, 50)
	for name, c := range map[string]struct {
		after *Side
		want  Outcome
	}{
		"slower between them":        {command(500, 6, 1000), Slower},
		"slower to start":            {command(2000, 6, 50), Slower},
		"fewer, and slower between":  {command(500, 4, 300), Slower},
		"more turns of equal speed":  {command(500, 60, 50), Passed},
		"fewer turns of equal speed": {command(500, 4, 50), Passed},
	} {
		if d := judge(t, before, c.after, "2%"); d.Gate.Outcome != c.want || d.Unit != PerTurn {
			t.Errorf("%s: %+v for each %s", name, d.Gate, d.Unit)
		}
	}
}

func TestTheSlowestTurnsCount(t *testing.T) {
	slower := steady(60, turn{model: 1000})
	slower[7].model, slower[40].model = 50_000, 50_000
	d := judge(t, oneRun(nil, steady(60, turn{model: 1000})), oneRun(nil, slower), "10%")
	testkit.Equal(t, d.Gate.Outcome, Slower)
	testkit.Has(t, strings.Join(d.Gate.Reasons, ""), "2 turns took up to 50.00 s")
}

func TestOneStuckTurnIsNeitherPassedNorCalledARegression(t *testing.T) {
	stuck := steady(60, turn{model: 1000})
	stuck[7].model = 50_000
	testkit.Equal(t, judge(t, oneRun(nil, steady(60, turn{model: 1000})), oneRun(nil, stuck), "10%").Gate.Outcome, Refused)
}
