package findings

import (
	"slices"
	"sync"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/price"
)

// Finding is one thing that a run shows.
type Finding struct {
	ID     string
	Text   string // the evidence
	Next   string // what to try
	NotYet string // what not to do yet, if anything
	Try    string // the command line that proves the fix, where that is a command
	// Stake is the part of the run's active time that went on what the finding names. Only
	// that of approvals lies outside the active time.
	Stake time.Duration
	// Project names the only project in which it holds, if it is one of several. Cost is what it wasted, if that is known.
	Project string
	Cost    maybe.Int

	Evidence Evidence // where to look, in the timeline that it was found in
	// weight ranks a finding of whose stake only a part can be won back. It is 0 for any other.
	weight time.Duration

	// severe marks a finding that many calls failed. A refusal takes next to no time,
	// so the stake does not show how much that matters.
	severe bool
	meets  []condition // which of its row's conditions hold in this run
}

// Setting is what is known of a run beside its timeline.
type Setting struct {
	// Mock says that its server's delays were made up, so that there is nothing to advise about its speed.
	Mock bool
	// Agent is the command of the known coding agent that was run. If it is empty, the spans may tell.
	Agent  string
	Agents Agents
	// Top is the way from the agent's working folder up to the top of its repository, if it is not there.
	Top string
	// Prices may be nil. Otherwise the timeline must have been priced with them.
	Prices *price.List
}

// Of returns what the run shows, the most important first.
func Of(t *timeline.Timeline, setting Setting) []Finding {
	if setting.Prices == nil {
		setting.Prices = price.NewList(price.Table{})
	}
	s := newSubject(t, setting)
	var inProjects []Finding
	var analysing sync.WaitGroup
	analysing.Go(func() { inProjects = s.inProjects() }) // Each project is a timeline of its own.
	found := s.apply(table)
	analysing.Wait()
	return withProjects(found, inProjects)
}

// FromRows returns what stage times alone can show. They do not say whether the
// server was a mock, so there is no finding about the wire.
func FromRows(rows timeline.Rows) []Finding {
	s := subject{Timeline: &timeline.Timeline{Rows: rows, Command: tree.None}, active: rows.Active()}
	return s.apply(slices.DeleteFunc(slices.Clone(table), func(r row) bool { return !r.fromRows }))
}

// apply tries the rules of some rows, and ranks what they find.
func (s subject) apply(rows []row) []Finding {
	var matches []match
	for _, r := range rows {
		if r.aboutSpeed && s.Mock || r.forAuthors && s.ofCodingAgent() {
			continue
		}
		if f := r.rule(s); !f.empty() {
			f.ID, f.Try = r.id, s.tryLine(f.Next)
			matches = append(matches, match{f, r})
		}
	}
	return s.rank(matches)
}

// empty reports whether f is the zero Finding, which a rule returns where it has nothing to say.
func (f Finding) empty() bool { return f.Text == "" }
