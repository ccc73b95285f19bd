package timeline

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/rank"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// account collects one owner's time during the sweep.
type account struct {
	Owner
	time      float64
	doubtful  float64
	byProcess map[string]*processAccount
	lengths   []time.Duration
}

// processAccount collects the part of one owner's time that went on one process.
type processAccount struct {
	runs                   int
	time, doubtful, polled float64
}

type ownerKey struct {
	stage work.Stage
	name  string
}

// holding is an account's spans in one tier.
type holding struct {
	*account
	tier *tier
}

// ledger gives each share of a stage to one owner.
type ledger struct {
	*Timeline
	accounts  map[ownerKey]*account
	accountOf []*account      // by node, for those with a stage
	owning    map[holding]int // outside the wire, and only in a run that has processes
	// running has the processes that the agent started, and indirect the work of its helpers.
	running, indirect []string
	watches           bool // the run has processes
}

func newLedger(t *Timeline) *ledger {
	l := &ledger{
		Timeline: t, accounts: map[ownerKey]*account{},
		accountOf: make([]*account, len(t.Nodes)), owning: map[holding]int{},
		watches: slices.ContainsFunc(t.Nodes, func(n tree.Node) bool { return n.Has(span.Process) }),
	}
	for i, name := range t.OwnerNames() {
		n, a := &t.Nodes[i], l.account(t.Nodes[i].Stage, name)
		l.accountOf[i] = a
		if name := CommandOf(n); name != "" && n.TakesTime() {
			a.process(name).runs++
		}
		if !t.isToolsRequest(n) && n.Stage != work.Idle {
			a.Count++
			a.Kind, a.Inferred = cmp.Or(a.Kind, n.Kind), a.Inferred || n.Has(span.Inferred)
		}
	}
	return l
}

func (l *ledger) account(stage work.Stage, name string) *account {
	a := l.accounts[ownerKey{stage, name}]
	if a == nil {
		a = &account{Owner: Owner{Stage: stage, Name: name}}
		l.accounts[ownerKey{stage, name}] = a
	}
	return a
}

// gatherLengths gives each account the lengths that its percentiles are of.
func (l *ledger) gatherLengths() {
	for i, a := range l.accountOf {
		n := &l.Nodes[i]
		if a != nil && !n.Together && !n.Has(span.Unfinished) && !l.isToolsRequest(n) && n.Stage != work.Idle {
			a.lengths = append(slices.Grow(a.lengths, a.Count-len(a.lengths)), n.Length())
		}
	}
}

// move reads the tier's clock as a node joins it (delta +1) or leaves (-1).
func (l *ledger) move(node int32, tier *tier, delta int) {
	a, n, change := l.accountOf[node], &l.Nodes[node], -float64(delta)*tier.clock
	a.time += change
	if n.Has(span.MayHaveWaited) {
		a.doubtful += change
	}
	if name := CommandOf(n); name != "" {
		p := a.process(name)
		p.time += change
		if n.Has(span.MayHaveWaited) {
			p.doubtful += change
		}
		if n.Has(span.Polls) && n.Kind == work.ToolCall {
			p.polled += change
		}
		return
	}
	if !l.watches || a.Stage == work.Wire || a.Stage >= work.Wait {
		return
	}
	key := holding{a, tier}
	l.owning[key] += delta
	if l.owning[key] == 0 {
		delete(l.owning, key)
	}
}

func (l *ledger) runProcess(n *tree.Node, starts bool) {
	list := &l.running
	if n.Has(span.Indirect) {
		list = &l.indirect
	}
	if starts {
		*list = append(*list, n.Name)
		return
	}
	at := slices.Index(*list, n.Name)
	*list = slices.Delete(*list, at, at+1)
}

// awaited returns the processes that have the present instant. A helper may be busy
// for reasons of its own, so it counts only while the agent waits for no other.
func (l *ledger) awaited() []string {
	if len(l.running) > 0 {
		return l.running
	}
	return l.indirect
}

// noteProcesses notes the running processes beside the owners in a tier, whose
// spans have each just gained that much.
func (l *ledger) noteProcesses(tier *tier, each float64) {
	running := l.awaited()
	if len(running) == 0 {
		return
	}
	for held, spans := range l.owning {
		if held.tier != tier || held.Name == work.OwnerHooks { // A hook is its own script, whatever runs beside it.
			continue
		}
		for _, process := range running {
			held.process(process).time += each * float64(spans) / float64(len(running))
		}
	}
}

func (a *account) process(name string) *processAccount {
	if a.byProcess == nil {
		a.byProcess = map[string]*processAccount{}
	}
	if a.byProcess[name] == nil {
		a.byProcess[name] = &processAccount{}
	}
	return a.byProcess[name]
}

// addUnstaged gives an owner time that no staged span owns. Where no span explains
// it either, a process that was running does.
func (l *ledger) addUnstaged(stage work.Stage, owner string, length float64) {
	running := l.awaited()
	if len(running) == 0 {
		l.account(stage, owner).time += length
		return
	}
	each := length / float64(len(running))
	for _, process := range running {
		name := owner
		if owner == work.OwnerUnknown {
			name = process
		}
		a := l.account(stage, name)
		a.time += each
		a.process(process).time += each
	}
}

// close rounds the accounts so that they add up to the rows, and returns them in order.
func (l *ledger) close() (owners []Owner) {
	l.gatherLengths()
	owners = slices.Grow(owners, len(l.accounts))
	var byStage [work.Idle + 1][]*account
	for _, a := range l.accounts {
		byStage[a.Stage] = append(byStage[a.Stage], a)
	}
	for stage, accounts := range byStage {
		if len(accounts) == 0 {
			continue
		}
		slices.SortFunc(accounts, func(a, b *account) int { return cmp.Compare(a.Name, b.Name) })
		parts := make([]float64, len(accounts))
		for i, a := range accounts {
			parts[i] = max(a.time, 0)
		}
		for i, length := range apportion(parts, l.Rows.Stage(work.Stage(stage))) {
			if length > 0 || accounts[i].Count > 0 {
				owners = append(owners, accounts[i].close(length))
			}
		}
	}
	slices.SortStableFunc(owners, func(a, b Owner) int {
		return cmp.Or(cmp.Compare(a.Stage, b.Stage), cmp.Compare(b.Time, a.Time))
	})
	l.addProcessShares(owners)
	return owners
}

func (a *account) close(length time.Duration) Owner {
	a.Time, a.Doubtful = length, min(time.Duration(a.doubtful), length)
	if len(a.lengths) > 0 {
		slices.Sort(a.lengths)
		a.P50, a.P95 = maybe.Of(rank.Percentile(a.lengths, 50)), maybe.Of(rank.Percentile(a.lengths, 95))
	}
	if len(a.byProcess) == 0 {
		return a.Owner
	}
	processes := slices.Sorted(maps.Keys(a.byProcess))
	parts, alone := make([]float64, len(processes)), a.time
	for i, name := range processes {
		parts[i] = max(a.byProcess[name].time, 0)
		alone -= parts[i]
	}
	if alone < 1 { // Less than a nanosecond is what floats leave over.
		alone = 0
	}
	for i, share := range apportion(append(parts, alone), length)[:len(processes)] {
		if p := a.byProcess[processes[i]]; share > 0 {
			a.Processes = append(a.Processes, Share{
				processes[i], share, p.runs, min(time.Duration(p.doubtful), share), min(time.Duration(p.polled), share),
			})
		}
	}
	slices.SortStableFunc(a.Processes, func(a, b Share) int { return cmp.Compare(b.Time, a.Time) })
	return a.Owner
}
