package outline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// A process is watched from outside, so nothing ties it to a call but time and its name. Its host is
// a tool call or a hook that was open when it began. Of several, that is one whose command names it,
// and then the one that fits it most closely:
//
//	Agent    |------------------------|
//	Bash          |--------|             the host
//	process        |------|

const (
	// clockSlop is how far apart two programs' stamps of one moment may be.
	clockSlop = int64(50 * time.Millisecond)
	// mostHosts bounds the calls before a process that are tried.
	mostHosts = 64
)

// hostsOf returns the nodes that can start a process, by start.
func hostsOf(nodes []tree.Node) []int32 {
	if !slices.ContainsFunc(nodes, func(n tree.Node) bool { return n.Has(span.Process) }) {
		return nil
	}
	return tree.Pick(nodes, func(n *tree.Node) bool {
		return n.Stage != work.NoStage && n.Stage != work.Wire && n.Stage != work.Wait && n.Stage != work.Idle
	})
}

// placeProcess puts a process under its host, if it has one, and returns its turn.
func (o *Run) placeProcess(node int32, hosts []int32) (turn int32) {
	process := &o.Nodes[node]
	after, _ := slices.BinarySearchFunc(hosts, process.Start+clockSlop, func(host int32, at int64) int {
		return cmp.Compare(o.Nodes[host].Start, at)
	})
	best := int32(tree.None)
	var bestFit float64
	for _, host := range hosts[max(after-mostHosts, 0):after] {
		if fit := fitOf(&o.Nodes[host], process); fit > bestFit {
			best, bestFit = host, fit
		}
	}
	o.parents[node] = best
	switch {
	case best != tree.None:
		return o.Nodes[best].Turn
	case process.Turn != tree.None:
		return process.Turn
	}
	return o.turnAt(process.Start)
}

// fitOf returns the share of their joint time in which both ran, and 1 more if the host names the process.
func fitOf(host, process *tree.Node) float64 {
	both := min(host.End, process.End) - max(host.Start, process.Start)
	if both < 0 {
		return 0
	}
	fit := float64(both+1) / float64(max(host.End, process.End)-min(host.Start, process.Start)+1)
	if strings.Contains(host.Facts().Command, process.Name) {
		fit++
	}
	return fit
}
