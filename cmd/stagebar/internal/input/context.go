package input

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents"
	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
	"github.com/stagebar/stagebar/internal/runfolder/saved"
	"github.com/stagebar/stagebar/internal/words"
)

// context gathers what is known of the run beside its spans.
func (l *loader) context(folders []saved.Folder, notes []string, hasSpans bool) analysis.Context {
	c := analysis.Context{Agents: agents.Advice(), Prices: l.Prices, Settings: map[string]string{}, Notes: notes}
	c.Untold = agents.Untold()
	if l.Titles {
		c.Titles = l.logs.ReadTitles()
	}
	for key, values := range l.settings {
		c.Settings[key] = strings.Join(slices.Sorted(maps.Keys(values)), " | ")
	}
	if len(folders) == 1 {
		c.Files, c.Since = folders[0].Files, l.since
	}
	for _, folder := range folders {
		s := folder.Summary
		c.Unwritten += folder.Unwritten
		// A summary that was saved while the run went on does not know of the spans lost since.
		if s == nil || s.Running && folder.Unwritten > 0 {
			if folder.Unwritten > 0 {
				c.Lost.Local = c.Lost.Local.Plus(maybe.Of(folder.Unwritten))
			}
			continue
		}
		for _, note := range s.Notes { // Those of a log are worked out again, for the spans that are chosen.
			if !strings.HasPrefix(note, analysis.LogNote) && !slices.Contains(c.Notes, note) {
				c.Notes = append(c.Notes, note)
			}
		}
		c.Lost.Local = addLost(c.Lost.Local, s.Lost.Local, s.Running)
		c.Lost.Forward = addLost(c.Lost.Forward, s.Lost.Forward, s.Running)
		if !hasSpans { // They would carry the settings.
			c.Settings = s.Settings
		}
	}
	if c.Incomplete = l.cutByJaeger.Load(); c.Incomplete {
		c.Notes = append(c.Notes, "Jaeger has cut a trace short, so calls are missing and there are no findings. "+
			"Raise its max_trace_size.")
	}
	if l.window != nil && l.window.cut {
		c.Notes = append(c.Notes, "Work was under way at --since or --until, "+
			"and only its part within that time is counted, but a request counts whole.")
	}
	return c
}

// addLost does not trust a zero that was written while the run still went on.
func addLost(total, lost maybe.Int, running bool) maybe.Int {
	if running && lost.N() == 0 {
		return total
	}
	return total.Plus(lost)
}

// noteCutShort reports whether a run's trace has less in it than its summary counted, and notes that.
func noteCutShort(run *analysis.Run, saved *runfolder.Summary) bool {
	if saved == nil || saved.Lost.Local.N() > 0 {
		return false
	}
	fewerPasses := saved.Passes.Count > max(len(run.Passes), 1)
	fewerSpans := saved.Passes.Count <= 1 && saved.Spans.N() > int64(run.Spans)
	if !fewerPasses && !fewerSpans {
		return false
	}
	run.Lost.Local = maybe.Int{}
	run.Notes = append(run.Notes, fmt.Sprintf("%s has fewer spans than %s counts, so it has been cut short.",
		layout.FileTrace, layout.FileSummary))
	return true
}

// warnOfOtherPrices says where a run's cost is not the one in its folder, which keeps no prices.
func (l *loader) warnOfOtherPrices(run *analysis.Run, saved *runfolder.Summary) {
	if saved == nil || saved.Running || !l.Prices.IsEmpty() || !saved.Wire.Cost.Known() {
		return
	}
	if then := words.Money(saved.Wire.Cost); then != words.Money(run.Cost) {
		l.Warn(fmt.Sprintf("%s has a cost of %s, by other prices; if those were yours, give --prices again",
			layout.FileSummary, then))
	}
}
