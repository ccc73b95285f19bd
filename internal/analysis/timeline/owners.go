package timeline

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/rank"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Owner is a model, a tool or a span that owns some of a stage's time.
type Owner struct {
	Stage work.Stage
	Name  string
	Kind  work.Kind     // of its calls; NoCall for a local stage, and in "other"
	Time  time.Duration // whole microseconds, so that a stage's owners add up to it
	// Count is the number of its calls or spans. It is 0 in "other" and "idle".
	Count int
	// P50 and P95 are of the whole lengths of those that finished, in nanoseconds.
	// Tools that were asked for together give none.
	P50, P95 maybe.Int
	Inferred bool // some of its time is an upper bound
	// Processes are the parts of Time in which a process ran, the largest first.
	Processes []Share
}

// Share is a process's part of an owner's time.
type Share struct {
	Name string
	Time time.Duration
}

// account collects one owner's time during the sweep.
type account struct {
	Owner
	time      float64
	byProcess map[string]float64
	lengths   []time.Duration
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
	running   []string        // the processes
}

func newLedger(t *Timeline) *ledger {
	l := &ledger{
		Timeline: t, accounts: map[ownerKey]*account{},
		accountOf: make([]*account, len(t.Nodes)), owning: map[holding]int{},
	}
	for i, name := range t.OwnerNames() {
		n, a := &t.Nodes[i], l.account(t.Nodes[i].Stage, name)
		l.accountOf[i] = a
		if !t.isToolsRequest(n) {
			a.Count++
			a.Kind, a.Inferred = cmp.Or(a.Kind, n.Kind), a.Inferred || n.Has(span.Inferred)
		}
	}
	return l
}

// OwnerNames yields each node that has a stage, with the owner of its time.
func (t *Timeline) OwnerNames() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		together := t.namesTogether()
		for i := range t.Nodes {
			n := &t.Nodes[i]
			if n.Stage == work.NoStage {
				continue
			}
			for t.isToolsRequest(n) {
				n = tree.CallAbove(t.Nodes, n)
			}
			name := n.Label()
			if n.Stage == work.Wire {
				name = n.Callee()
			} else if n.Together {
				name = together[n.Facts().Links]
			}
			if !yield(i, name) {
				return
			}
		}
	}
}

// isToolsRequest reports whether a node is a plain request whose time is that of the tool around it.
func (t *Timeline) isToolsRequest(n *tree.Node) bool {
	if n.Kind != work.HTTPCall || n.Stage == work.Wire {
		return false
	}
	outer := tree.CallAbove(t.Nodes, n)
	return outer != nil && outer.Stage == n.Stage
}

// namesTogether names each set of tools that were asked for together, such as "Bash + Read".
func (t *Timeline) namesTogether() map[span.Links]string {
	tools := map[span.Links][]string{}
	for _, c := range t.Calls {
		if c.Together {
			tools[c.Facts().Links] = append(tools[c.Facts().Links], c.Name)
		}
	}
	joined := make(map[span.Links]string, len(tools))
	for links, list := range tools {
		slices.Sort(list)
		joined[links] = strings.Join(slices.Compact(list), " + ")
	}
	return joined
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
		if a != nil && !n.Together && !n.Has(span.Unfinished) && !l.isToolsRequest(n) {
			a.lengths = append(slices.Grow(a.lengths, a.Count-len(a.lengths)), n.Length())
		}
	}
}

// move reads the tier's clock as a node joins it (delta +1) or leaves (-1).
func (l *ledger) move(node int32, tier *tier, delta int) {
	a := l.accountOf[node]
	a.time -= float64(delta) * tier.clock
	if len(l.Processes) == 0 || a.Stage == work.Wire {
		return
	}
	key := holding{a, tier}
	l.owning[key] += delta
	if l.owning[key] == 0 {
		delete(l.owning, key)
	}
}

func (l *ledger) runProcess(name string, starts bool) {
	if starts {
		l.running = append(l.running, name)
		return
	}
	at := slices.Index(l.running, name)
	l.running = slices.Delete(l.running, at, at+1)
}

// noteProcesses notes the running processes beside the owners in a tier, whose
// spans have each just gained that much.
func (l *ledger) noteProcesses(tier *tier, each float64) {
	if len(l.running) == 0 {
		return
	}
	for held, spans := range l.owning {
		if held.tier != tier {
			continue
		}
		for _, process := range l.running {
			held.note(process, each*float64(spans)/float64(len(l.running)))
		}
	}
}

func (a *account) note(process string, length float64) {
	if a.byProcess == nil {
		a.byProcess = map[string]float64{}
	}
	a.byProcess[process] += length
}

// addUnstaged gives an owner time that no staged span owns. Where no span explains
// it either, a process that was running does.
func (l *ledger) addUnstaged(stage work.Stage, owner string, length float64) {
	if len(l.running) == 0 {
		l.account(stage, owner).time += length
		return
	}
	each := length / float64(len(l.running))
	for _, process := range l.running {
		name := owner
		if owner == work.OwnerUnknown {
			name = process
		}
		a := l.account(stage, name)
		a.time += each
		a.note(process, each)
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
	a.Time = length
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
		parts[i] = a.byProcess[name]
		alone -= parts[i]
	}
	if alone < 1 { // Less than a nanosecond is what floats leave over.
		alone = 0
	}
	for i, share := range apportion(append(parts, alone), length)[:len(processes)] {
		if share > 0 {
			a.Processes = append(a.Processes, Share{processes[i], share})
		}
	}
	slices.SortStableFunc(a.Processes, func(a, b Share) int { return cmp.Compare(b.Time, a.Time) })
	return a.Owner
}
