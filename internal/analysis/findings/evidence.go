package findings

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Evidence is the part of a timeline that a finding is about: all that any one field names. It is
// empty for a finding on how the calls lie beside each other.
type Evidence struct {
	// Calls are places in Timeline.Calls. If the text names a call, that is the first.
	Calls          []int32
	Owner, Command string
	Stages         []work.Stage
}

// IsEmpty reports whether it names nothing.
func (e Evidence) IsEmpty() bool {
	return len(e.Calls)+len(e.Stages) == 0 && e.Owner == "" && e.Command == ""
}

// NamesCommand reports whether a command or a process is the one that is meant. The name of a
// program that searches stands for all of its subcommands.
func (e Evidence) NamesCommand(name string) bool {
	return name != "" && (name == e.Command || program(name) == e.Command && work.IsSearchProgram(name))
}

func inCalls(requests ...request) (e Evidence) {
	for _, r := range requests {
		e.Calls = append(e.Calls, r.index)
	}
	return e
}

// inNodes returns the calls with those nodes.
func (s subject) inNodes(nodes []int32) (e Evidence) {
	nodes = slices.Sorted(slices.Values(nodes))
	for at, c := range s.Calls {
		if _, found := slices.BinarySearch(nodes, c.Index); found {
			e.Calls = append(e.Calls, int32(at))
		}
	}
	return e
}

func inStages(stages ...work.Stage) Evidence { return Evidence{Stages: stages} }

// CacheMisses says why each call that missed the prompt cache did, by its place in Timeline.Calls.
// It has them all, even where they are too few for a finding. agent is as in [Setting].
func CacheMisses(t *timeline.Timeline, agent string) map[int32]string {
	s := subject{Timeline: t, mainAgent: cmp.Or(agent, mainAgentOf(t))}
	causes := map[int32]string{}
	for _, m := range s.findReuse().misses {
		causes[m.index] = m.why()
	}
	return causes
}
