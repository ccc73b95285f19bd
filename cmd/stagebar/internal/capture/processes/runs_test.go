package processes

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/testkit"
)

func at(ms float64) time.Time { return time.Unix(1000, int64(ms*float64(time.Millisecond))) }

func between(from, to float64) Period { return Period{at(from), at(to)} }

// pretend is a process of a made-up machine. Its times are in milliseconds.
type pretend struct {
	parent    int
	line      string // the arguments, parted by "|"
	from, to  float64
	busy      Period
	inherits  bool // the command's input and output
	hook      bool
	calls     bool // a model
	listensAt float64
	// Until execAt it is still a shell.
	execAt float64

	machine *machine
}

// machine is a made-up system, in which a process's id is its index.
type machine struct {
	all []pretend
	now time.Time
}

func (m *machine) close() {}

func (m *machine) newcomers() (ids []int) {
	for id := range m.all {
		ids = append(ids, id)
	}
	return ids
}

func (m *machine) open(id int) (handle, status) {
	p := &m.all[id]
	p.machine = m
	now, alive := p.status()
	if !alive {
		return nil, now
	}
	return p, now
}

func (p *pretend) status() (status, bool) {
	now := p.machine.now
	return status{
		parent: p.parent, image: p.image(), started: at(p.from).Truncate(cpuTick), running: p.busy.holds(Period{now, now}),
		ownCPU: min(max(now.Sub(p.busy.Start), 0), p.busy.Length()).Truncate(cpuTick),
	}, !now.Before(at(p.from)) && now.Before(at(p.to))
}

func (p *pretend) executable() string { return "" }

func (p *pretend) exists() bool { return p.machine.now.Before(at(p.to)) }

func (p *pretend) image() uint64 {
	if p.machine.now.Before(at(p.execAt)) {
		return 0
	}
	return 1
}

func (p *pretend) args() []string {
	return strings.Split([]string{"bash|-lc|x", p.line}[p.image()], "|")
}

func (p *pretend) hasVariable([]string) bool { return p.hook }
func (p *pretend) close()                    {}

func (p *pretend) stdio() (in, out string) {
	if p.inherits || p == &p.machine.all[0] {
		return "keyboard", "screen"
	}
	return "pipe", "pipe"
}

// watch follows the first process through its life, and returns the runs below it.
func watch(work Work, all ...pretend) []Run {
	m := &machine{all: all, now: at(0)}
	w := newWatcher(m, traits)
	w.last = m.now
	w.begin(0, m.now)
	for m.now = m.now.Add(Interval); m.now.Before(at(all[0].to)); m.now = m.now.Add(Interval) {
		w.look(m.now)
		for id, p := range all {
			if p.calls {
				w.NoteCaller(id)
			}
		}
	}
	return w.finish(at(all[0].to)).Runs(work)
}

// brief gives each run's length to the nearest tenth of a second.
func brief(runs []Run) (texts []string) {
	for _, run := range runs {
		text := fmt.Sprintf("%s %.1f", run.Name, run.Length().Seconds())
		if run.Helper {
			text += " helper"
		}
		if run.Hook {
			text += " hook"
		}
		texts = append(texts, text)
	}
	return texts
}

var twoCalls = Work{Calls: []Period{between(1000, 1700), between(4000, 4700)}}

func TestOnlyTheOutermostProgramCounts(t *testing.T) {
	testkit.Equal(t, brief(watch(twoCalls,
		pretend{line: "agent", to: 5000},
		pretend{parent: 0, line: "sh|-c|x", from: 100, to: 900, hook: true},
		pretend{parent: 1, line: "sleep|1", from: 100, to: 900, hook: true},
		pretend{parent: 0, line: "bash|-lc|x", from: 1800, to: 3900},
		pretend{parent: 3, line: "timeout|9|./test.sh", from: 1900, to: 3000},
		pretend{parent: 4, line: "sh|./test.sh", from: 1900, to: 3000},
		pretend{parent: 5, line: "go|test", from: 2000, to: 2900},
		pretend{parent: 3, line: "npx|jest", from: 3000, to: 3900},
		pretend{parent: 7, line: "sh|-c|jest", from: 3600, to: 3900},
		pretend{parent: 8, line: "node|.bin/jest", from: 3600, to: 3900},
	)), []string{"sleep 0.8 hook", "test.sh 1.1", "jest 0.9"})
}

func TestAProgramStartsWhenItsShellTurnsIntoIt(t *testing.T) {
	testkit.Equal(t, brief(watch(twoCalls,
		pretend{line: "agent", execAt: 100, to: 5000},
		pretend{parent: 0, line: "sh|test.sh", from: 2000, execAt: 2500, to: 3500},
		pretend{parent: 1, line: "direnv|hook", from: 2100, to: 2400},
		pretend{parent: 1, line: "sleep|1", from: 2600, to: 3500},
	)), []string{"direnv 0.3", "test.sh 1.0"})
}

func TestAFilterThatWaitsTakesNoTime(t *testing.T) {
	pipeline := func(programs ...pretend) []string {
		for i := range programs {
			programs[i].parent, programs[i].from = 1, 2000
		}
		return brief(watch(twoCalls,
			append([]pretend{{line: "agent", to: 5000}, {line: "sh|-c|x", from: 2000, to: 3600}}, programs...)...))
	}
	long := pretend{line: "sh|long.sh", to: 3000}
	testkit.Equal(t, pipeline(pretend{line: "yes", to: 3000}, long, pretend{line: "grep", to: 3000},
		pretend{line: "tail", to: 3010}),
		[]string{"long.sh 1.0"})
	testkit.Equal(t, pipeline(long, pretend{line: "sort", to: 3200}), []string{"long.sh 1.0", "sort 0.2"})
	testkit.Equal(t, pipeline(long, pretend{line: "jq", to: 3000, busy: between(2000, 3000)}),
		[]string{"long.sh 1.0", "jq 1.0"})
	testkit.Equal(t, pipeline(pretend{line: "grep", to: 3000}, pretend{line: "head", to: 3000}), []string{"grep 1.0"})
}

func TestTheAgentAndItsLaunchersAreNoProcesses(t *testing.T) {
	tool := pretend{parent: 1, line: "git|add", from: 2000, to: 3000}
	for name, c := range map[string]struct {
		launcher, agent string
		work            Work
		inherits        bool
	}{
		"a script":                 {"sh|start.sh", "python|agent.py", twoCalls, true},
		"a script, with no calls":  {"sh|start.sh", "python|agent.py", Work{}, true},
		"a script that redirects":  {"sh|start.sh", "python|agent.py", twoCalls, false},
		"a package's task":         {"node|/bin/npm|start", "node|agent.js", twoCalls, true},
		"a wrapper":                {"timeout|9|agent", "agent", Work{}, false},
		"the agent starting again": {"node|codex.js|exec", "codex|exec", Work{}, false},
	} {
		t.Run(name, func(t *testing.T) {
			runs := watch(c.work, pretend{line: c.launcher, to: 5000},
				pretend{line: c.agent, from: 100, to: 4950, inherits: c.inherits}, tool)
			testkit.Equal(t, brief(runs), []string{"git add 1.0"})
		})
	}
	testkit.Equal(t, brief(watch(twoCalls, pretend{line: "sh|agent.sh", to: 5000},
		pretend{line: "server", from: 100, to: 9000, inherits: true})),
		[]string{"server 4.9 helper"})
	testkit.Equal(t, brief(watch(Work{}, pretend{line: "sh|agent.sh", to: 1000},
		pretend{line: "sh|test.sh", to: 1000, inherits: true}, pretend{parent: 1, line: "sleep", to: 1000},
	)), []string{"test.sh 1.0"})
	// Where a script is itself the agent, what it runs counts, the last too.
	testkit.Equal(t, brief(watch(twoCalls, pretend{line: "sh|agent.sh", to: 5500},
		pretend{line: "sleep|2", from: 1800, to: 3800, inherits: true},
		pretend{line: "git|add", from: 4800, to: 5500, inherits: true},
	)), []string{"sleep 2.0", "git add 0.7"})
}

func TestAHelperCountsOnlyWhileItComputes(t *testing.T) {
	testkit.Equal(t, brief(watch(twoCalls,
		pretend{line: "agent", to: 5000},
		pretend{line: "node|server.js", from: 100, to: 5000, busy: between(2000, 2500), hook: true},
		pretend{parent: 1, line: "rg|x", from: 3000, to: 3300},
	)), []string{"server.js 4.9 helper", "server.js 0.5", "rg 0.3"})
}

func TestWorkBesideAModelCallIsNoHelper(t *testing.T) {
	work := Work{Calls: []Period{between(100, 200), between(1000, 1700), between(4000, 4700)}}
	agent, tests := pretend{line: "agent", to: 5000}, pretend{line: "sh|test.sh", from: 500, to: 3000}
	testkit.Equal(t, brief(watch(work, agent, tests)), []string{"test.sh 2.5 helper"})
	testkit.Equal(t, brief(watch(work, agent, pretend{line: "git|add", from: 500, to: 3000, busy: between(500, 3000)})),
		[]string{"git add 2.5"})
	testkit.Equal(t, brief(watch(work, agent, tests,
		pretend{parent: 1, line: "go|test", from: 600, to: 2900, busy: between(600, 2900)})),
		[]string{"test.sh 2.5"})
	// A quick call right after it may seem to lie within it, as its end is only an estimate.
	testkit.Equal(t, brief(watch(Work{Calls: []Period{between(3002, 3003)}}, agent,
		pretend{line: "sleep", from: 500, to: 3001})),
		[]string{"sleep 2.5"})
	work.Tools = []Period{between(400, 3100)}
	testkit.Equal(t, brief(watch(work, agent, tests)), []string{"test.sh 2.5"})
}

func TestShortRunsAddUp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	all, truth := []pretend{{line: "agent"}}, map[string]float64{}
	for range 2500 {
		name, length := "short", 1+6*random.Float64()
		if random.IntN(10) == 0 {
			name, length = "long", 80+50*random.Float64()
		}
		from := all[0].to + 5*random.Float64()
		all = append(all, pretend{line: name, from: from, to: from + length, busy: between(from, from+length)})
		all[0].to, truth[name] = from+length, truth[name]+length
	}
	got := map[string]float64{}
	for _, run := range watch(Work{}, all...) {
		got[run.Name] += 1000 * run.Length().Seconds()
		if want := run.Name == "short"; run.Sampled != want {
			t.Errorf("a run of %s has Sampled %v, want %v", run.Name, run.Sampled, want)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(truth)) {
		if ratio := got[name] / truth[name]; ratio < 0.9 || ratio > 1.1 {
			t.Errorf("the %s runs took %.0f ms, but add up to %.0f", name, truth[name], got[name])
		}
	}
}

func (p *pretend) listens() bool { return p.listensAt > 0 && p.machine.now.After(at(p.listensAt)) }

func TestTheOutermostProgramThatCallsAModelIsTheAgent(t *testing.T) {
	testkit.Equal(t, brief(watch(twoCalls,
		pretend{line: "node|app.js", to: 6000},
		pretend{parent: 0, line: "claude", from: 100, to: 5000, calls: true},
		pretend{parent: 1, line: "pytest", from: 2000, to: 3000, calls: true},
	)), []string{"pytest 1.0"})
}

func TestAProgramIsAServiceOnceItListensAndRests(t *testing.T) {
	late := Work{Calls: []Period{between(3000, 3700)}}
	for name, c := range map[string]struct {
		work Work
		pretend
		ready []string
	}{
		"a service":                     {late, pretend{listensAt: 900, busy: between(0, 1000)}, []string{"agent 2.8"}},
		"it only rests":                 {late, pretend{busy: between(0, 1000)}, nil},
		"it computes up to its call":    {late, pretend{listensAt: 900, busy: between(0, 2900)}, nil},
		"it is known to do just a task": {Work{OneTask: true}, pretend{listensAt: 900}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c.line, c.to = "agent", 3800
			testkit.Equal(t, brief(watch(c.work, c.pretend)), c.ready)
		})
	}
}
