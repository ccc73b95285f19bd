package repair_test

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/analysis/repair"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/analysis/turns"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// condition returns what is wrong with node i, or "".
type condition func(nodes []tree.Node, i int32) string

// contracts has what each repair's comment says that it leaves true.
var contracts = map[string]struct {
	leaves    condition // from then on
	justAfter condition // until a later repair moves or demotes nodes
	onlyMoves bool
}{
	"fillMissingEnds":    {justAfter: hasAnEnd},
	"reparentProxied":    {justAfter: proxiedCallIsMatched, onlyMoves: true},
	"reparentDuplicates": {onlyMoves: true},
	"mergeNested":        {justAfter: both(isInNoWrapper, requestIsInItsToolsStage)},
	"endAtReply":         {justAfter: toolStartsAfterTheReply},
	"splitAttempts":      {leaves: isOneAttempt},
	"reparentSubAgents":  {onlyMoves: true},
	"settleInferred":     {leaves: oneOfABatchTakesTime},
	"endAtHandOver":      {},
	"splitRunningTotals": {},
	"fillOmittedZeros":   {},
	"separateForks":      {},
	"nameScripts":        {},
	"settleProcesses":    {justAfter: watchedToolIsNamed},
	"addHooks":           {leaves: hookProcessOwnsNothing},
	"namePolls":          {},
	"addApprovals":       {leaves: approvalIsNamed},
	"noteWaits":          {leaves: toolKnowsOfItsWait},
}

func nameOf(repair func([]tree.Node) []tree.Node) string {
	return path.Ext(runtime.FuncForPC(reflect.ValueOf(repair).Pointer()).Name())[1:]
}

func TestEachRepairLeavesWhatItSays(t *testing.T) {
	t.Parallel()
	for _, in := range slices.Concat(realRuns(t), drawnRuns(), randomAgents(300), brokenRuns(1000)) {
		records, nodes := describeRecords(in.spans), tree.Arrange(in.spans)
		check := func(after string, conditions ...condition) {
			for _, holds := range conditions {
				for i := 0; holds != nil && i < len(nodes); i++ {
					if fault := holds(nodes, int32(i)); fault != "" {
						t.Fatalf("%s, after %s: node %d %s", in.name, after, i, fault)
					}
				}
			}
		}
		lasting := []condition{isInPreorder, hasOrderedTimes, knowsItsCall, wasRecordedAsACall}
		check("arranging", lasting...)
		for _, repair := range repair.Repairs {
			name, before := nameOf(repair), slices.Clone(nodes)
			contract, stated := contracts[name]
			if !stated {
				t.Fatalf("%s has no contract", name)
			}
			nodes, lasting = repair(nodes), append(lasting, contract.leaves)
			check(name, lasting...)
			check(name, contract.justAfter)
			if contract.onlyMoves && !maps.Equal(contents(nodes), contents(before)) {
				t.Fatalf("%s: %s changed more than parents:\n%s", in.name, name,
					difference(describeNodes(before), describeNodes(nodes)))
			}
		}

		nodes = turns.Find(nodes).Nodes
		backoffs := repair.LinkRetries(nodes, tree.ByStart(nodes))
		check("LinkRetries", isInPreorder, hasOrderedTimes, knowsItsCall, isNumbered(backoffs))
		if after := describeRecords(in.spans); !slices.Equal(after, records) {
			t.Fatalf("%s: a record was changed:\n%s", in.name, difference(records, after))
		}
	}
}

// Broken runs are left out. Their spans contradict each other, so that one guess can give
// the grounds for another.
func TestRepairingTwiceChangesNothing(t *testing.T) {
	t.Parallel()
	for _, in := range slices.Concat(realRuns(t), drawnRuns(), randomAgents(300)) {
		nodes := repair.Apply(in.spans).Nodes
		once := describeNodes(nodes)
		for _, repair := range repair.Repairs {
			nodes = repair(nodes)
		}
		if twice := describeNodes(nodes); !slices.Equal(twice, once) {
			t.Errorf("%s: a repaired tree was changed:\n%s", in.name, difference(once, twice))
		}
	}
}

func both(a, b condition) condition {
	return func(nodes []tree.Node, i int32) string { return cmp.Or(a(nodes, i), b(nodes, i)) }
}

// unless returns the fault if a condition does not hold.
func unless(holds bool, fault string, figures ...any) string {
	if holds {
		return ""
	}
	return fmt.Sprintf(fault, figures...)
}

func isInPreorder(nodes []tree.Node, i int32) string {
	n, last, start := &nodes[i], i, int64(0)
	for child := range tree.Children(nodes, i) {
		if nodes[child].Up != i || nodes[child].Start < start {
			return fmt.Sprintf("has node %d out of place below it", child)
		}
		last, start = nodes[child].Last, nodes[child].Start
	}
	return unless(n.Up < i && n.Last == last, "has Up %d and Last %d, and its subtree ends at %d", n.Up, n.Last, last)
}

func hasOrderedTimes(nodes []tree.Node, i int32) string {
	n := &nodes[i]
	return unless(n.Start <= n.End && n.End <= n.OpenUntil() && n.Length() >= 0,
		"lasts %v, from %d to %d, and is open until %d", n.Length(), n.Start, n.End, n.OpenUntil())
}

func knowsItsCall(nodes []tree.Node, i int32) string {
	want := nodes[i].Up
	for want != tree.None && nodes[want].Kind == work.NoCall {
		want = nodes[want].Up
	}
	got := tree.Within(nodes, &nodes[i])
	return unless(got == want, "is within %d, want %d", got, want)
}

func wasRecordedAsACall(nodes []tree.Node, i int32) string {
	return unless(nodes[i].Kind == work.NoCall || nodes[i].Recorded.Kind != work.NoCall, "has become a call")
}

func hasAnEnd(nodes []tree.Node, i int32) string {
	return unless(nodes[i].Up == tree.None || nodes[i].Recorded.End != 0, "has no end")
}

func proxiedCallIsMatched(nodes []tree.Node, i int32) string {
	request := &nodes[i]
	if !request.Has(span.Proxied) || request.Kind != work.ModelCall || tree.Within(nodes, request) != tree.None {
		return ""
	}
	for at := range int32(len(nodes)) {
		own := &nodes[at]
		free := own.Kind == work.ModelCall && !own.Has(span.Proxied) && !tree.Related(nodes, at, i) &&
			!slices.ContainsFunc(nodes[at+1:own.Last+1], func(n tree.Node) bool { return n.Kind.IsRequest() })
		if free && own.Start <= request.Start && request.End <= own.End {
			return fmt.Sprintf("is not under node %d, which it lies inside", at)
		}
	}
	return ""
}

func isInNoWrapper(nodes []tree.Node, i int32) string {
	outer := tree.CallAbove(nodes, &nodes[i])
	wrapped := outer != nil && outer.Recorded.Kind == work.ModelCall && !outer.Has(span.Measured)
	return unless(!nodes[i].Kind.IsRequest() || !wrapped, "is a request within another library's model span")
}

func requestIsInItsToolsStage(nodes []tree.Node, i int32) string {
	n, tool := &nodes[i], tree.CallAbove(nodes, &nodes[i])
	if n.Kind != work.HTTPCall || tool == nil || tool.Kind != work.ToolCall {
		return ""
	}
	return unless(n.Stage == tool.Stage, "is in %s, and its tool in %s", n.Stage, tool.Stage)
}

func toolStartsAfterTheReply(nodes []tree.Node, i int32) string {
	n, model := &nodes[i], tree.CallAbove(nodes, &nodes[i])
	if n.Kind != work.ToolCall || model == nil || !model.Has(span.HoldsTools) {
		return ""
	}
	return unless(n.Start <= model.Start || n.Start >= model.End, "starts %d ns before the reply ends", model.End-n.Start)
}

func isOneAttempt(nodes []tree.Node, i int32) string {
	return unless(nodes[i].Kind != work.ModelCall || nodes[i].Facts().Attempts == nil, "holds several attempts")
}

func oneOfABatchTakesTime(nodes []tree.Node, i int32) string {
	n := &nodes[i]
	if n.Superseded {
		return unless(!n.IsWork(), "is superseded, and still a call or a stage")
	}
	if !n.IsInferredTool() || n.Facts().AskedBy == 0 {
		return unless(!n.Together && !n.CountedWithFirst, "is marked as one of a batch")
	}
	size, takeTime := 0, 0
	for at := range nodes {
		if other := &nodes[at]; other.IsInferredTool() && other.Facts().Links == n.Facts().Links {
			if size++; other.TakesTime() {
				takeTime++
			}
		}
	}
	return unless(takeTime == 1 && n.Together == (size > 1),
		"has Together %t in a batch of %d, of which %d take time", n.Together, size, takeTime)
}

func watchedToolIsNamed(nodes []tree.Node, i int32) string {
	return unless(!nodes[i].Has(span.Watched) || nodes[i].Facts().Command != "", "was watched, and has no command")
}

func hookProcessOwnsNothing(nodes []tree.Node, i int32) string {
	n := &nodes[i]
	return unless(!n.Has(span.Hook) || !n.Has(span.Process) || n.Has(span.Unawaited), "is a hook that counts twice")
}

func approvalIsNamed(nodes []tree.Node, i int32) string {
	n := &nodes[i]
	tool := tree.CallAbove(nodes, n)
	isNamed := n.Name != work.OwnerApproval || tool == nil || tool.Name == "" || n.Facts().Command != ""
	return unless(isNamed, "does not say what it was for")
}

func toolKnowsOfItsWait(nodes []tree.Node, i int32) string {
	n, tool := &nodes[i], tree.CallAbove(nodes, &nodes[i])
	if n.Stage != work.Wait || !n.TakesTime() || tool == nil || tool.Kind != work.ToolCall || tool.Stage == work.Wait {
		return ""
	}
	waited, least := tool.Facts().Waited, min(n.End, tool.End)-max(n.Start, tool.Start)
	return unless(waited.Known() && waited.N() >= least, "takes %d ns of a tool that waited %q", least, waited)
}

func isNumbered(backoffs map[int32]int64) condition {
	return func(nodes []tree.Node, i int32) string {
		n := &nodes[i]
		woke, slept := backoffs[i]
		return cmp.Or(
			unless(n.Kind == work.NoCall || n.Turn != tree.None, "is a call in no turn"),
			unless(n.Kind.IsRequest() == (n.Attempt > 0), "is attempt %d, of kind %q", n.Attempt, n.Kind),
			unless(!slept || n.Has(span.Failed) && n.Has(span.Retried) && woke > n.End, "has a backoff until %d", woke))
	}
}

// describeSpan gives every fact of a span, and no address.
func describeSpan(s span.Span) string {
	d := s.Facts()
	s.Detail = nil
	return fmt.Sprint(s, *d.Phases, *d.Labels, d.Usage, *d.Counts)
}

func describeRecords(spans []*span.Span) (lines []string) {
	for _, s := range spans {
		lines = append(lines, describeSpan(*s))
	}
	return lines
}

// describeNodes gives each node with its parent, in an order that does not depend on the tree's.
func describeNodes(nodes []tree.Node) (lines []string) {
	for _, n := range nodes {
		line := fmt.Sprint(describeSpan(n.Span), n.Recorded, n.Superseded, n.Together, n.CountedWithFirst)
		if n.Up != tree.None {
			line += fmt.Sprint(" under ", nodes[n.Up].ID)
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

// contents counts the nodes by what they hold, wherever they stand.
func contents(nodes []tree.Node) map[span.Span]int {
	counts := map[span.Span]int{}
	for i := range nodes {
		counts[nodes[i].Span]++
	}
	return counts
}

// difference lists the lines that only one side has.
func difference(before, after []string) string {
	only := func(these, others []string) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(these), func(line string) bool {
			return slices.Contains(others, line)
		}), "\n")
	}
	return only(before, after) + "\nbecame\n" + only(after, before)
}
