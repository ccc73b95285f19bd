package findings

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// A cause can own one project's time and still be a small share of a week. Its fix is in that project,
// so it is a finding of the week all the same. Each project in which one command, tool, hook or the
// compaction is large is therefore read alone.

const (
	// dominates is the share of a project's active time from which a cause is its own finding.
	dominates = 0.25
	// leastInProject is how long it must have taken. mostProjects are read.
	leastInProject = 5 * time.Minute
	mostProjects   = 3
)

// inProjects returns the findings that hold in one project, each with that project's name.
func (s subject) inProjects() (found []Finding) {
	for _, project := range s.dominatedProjects() {
		var spans []*span.Span
		for i := range s.Nodes {
			if n := &s.Nodes[i]; n.Turn != tree.None && s.Turns[n.Turn].Project == project {
				spans = append(spans, n.Record())
			}
		}
		t := timeline.Analyze(spans)
		t.Price(s.Prices)
		own := newSubject(t, s.Setting)
		for _, f := range own.apply(slices.DeleteFunc(slices.Clone(table), func(r row) bool { return !r.ofProject })) {
			if own.hasShare(f.Stake, dominates) && f.Stake >= leastInProject {
				f.Project, f.NotYet = project, ""
				f.Text = "In " + project + ": " + strings.Replace(f.Text, "the active time", "that project's time", 1)
				found = append(found, f)
			}
		}
	}
	return found
}

func (s subject) dominatedProjects() (projects []string) {
	type cause struct{ project, name string }
	active, causes := map[string]time.Duration{}, map[cause]time.Duration{}
	for i := range s.Turns {
		active[s.Turns[i].Project] += s.Turns[i].Active()
	}
	if len(active) < 2 {
		return nil
	}
	for i := range s.Nodes {
		switch n := &s.Nodes[i]; {
		case n.Turn == tree.None || s.Turns[n.Turn].Project == "":
		case n.Has(span.Compaction):
			causes[cause{s.Turns[n.Turn].Project, work.OwnerCompaction}] += n.Length()
		case n.Stage == work.Other:
			causes[cause{s.Turns[n.Turn].Project, work.OwnerHooks}] += n.Length()
		case n.Stage != work.NoStage && n.Stage != work.Wire && n.Stage < work.Wait && !s.holdsSubAgent(int32(i)):
			causes[cause{s.Turns[n.Turn].Project, cmp.Or(n.Facts().Command, n.Name)}] += n.Length()
		}
	}
	largest := map[string]time.Duration{}
	for c, length := range causes {
		if length >= leastInProject && ratio(length, active[c.project]) >= dominates {
			largest[c.project] = max(largest[c.project], length)
		}
	}
	projects = slices.SortedFunc(maps.Keys(largest), func(a, b string) int {
		return cmp.Or(cmp.Compare(largest[b], largest[a]), cmp.Compare(a, b))
	})
	return projects[:min(len(projects), mostProjects)]
}

func (s subject) holdsSubAgent(node int32) bool {
	for below := node + 1; below <= s.Nodes[node].Last; below++ {
		if s.Nodes[below].Kind == work.ModelCall {
			return true
		}
	}
	return false
}

// withProjects puts the projects' findings first, as the ones that point at a fix. One of the whole run
// gives way to a project's that has most of its time, and stays ahead if it is a larger cause.
func withProjects(all, ofProjects []Finding) []Finding {
	all = slices.DeleteFunc(all, func(f Finding) bool {
		return slices.ContainsFunc(ofProjects, func(p Finding) bool { return p.ID == f.ID && p.Stake > f.Stake/2 })
	})
	if len(ofProjects) == 0 {
		return all
	}
	slices.SortStableFunc(ofProjects, byImportance)
	at := slices.IndexFunc(all, func(f Finding) bool { return f.ID == "wire-bound" || byImportance(ofProjects[0], f) < 0 })
	if at < 0 {
		at = len(all)
	}
	return slices.Insert(all, at, ofProjects...)
}
