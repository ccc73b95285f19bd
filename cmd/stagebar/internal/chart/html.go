package chart

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/words"
)

// mostTurns is how many turns can be picked. Each carries a report of its own.
const mostTurns = 1000

//go:embed page
var pageFiles embed.FS

// The template escapes users' text. It calls plain on it as well, so that no
// character in it can reorder the text around it.
var pageTemplate = template.Must(template.New("page.html").Funcs(template.FuncMap{
	"plain": words.Plain, "time": words.Time, "color": cssColor, "percent": percent,
}).ParseFS(pageFiles, "page/*.html"))

type page struct {
	Name   string
	Style  template.CSS
	Script template.JS
	Notes  []string // about the page itself
	Views  []view   // the whole run, and then each turn that can be picked
	Legend []string
	Data   pageData
}

// view is the report of the whole run, or of one turn.
type view struct {
	*document.Document
	Label      string
	Rows       timeline.Rows
	NoFindings string
}

// HTML writes the report as one page that needs no network. It is named after the
// inputs that the run was read from.
func HTML(w io.Writer, r *analysis.Run, inputs ...string) error {
	p := page{
		Name:   nameOf(r, inputs),
		Style:  template.CSS(paletteCSS() + asset("page.css")),
		Script: template.JS(asset("charts.js") + asset("calls.js") + asset("page.js")),
	}
	p.addView("the whole run", r, r, tree.None)
	p.addTurns(r)
	p.addCalls(r)
	return pageTemplate.Execute(w, p)
}

func asset(name string) string {
	data, err := pageFiles.ReadFile("page/" + name)
	if err != nil {
		panic(err) // It is compiled in.
	}
	return string(data)
}

// nameOf leaves out folders and URLs, which say more of the user's machine than of the run.
func nameOf(r *analysis.Run, inputs []string) string {
	var parts []string
	for _, input := range inputs {
		path, err := filepath.Abs(input)
		if err == nil && input != "-" && !strings.Contains(input, "://") {
			parts = append(parts, filepath.Base(path))
		}
	}
	name := words.List(parts, 2)
	var work string
	switch {
	case !r.Bare && r.Command != tree.None:
		work = r.Nodes[r.Command].Name
	case len(r.Turns) == 1:
		work = r.Turns[0].Name
	}
	if name != "" && work != "" {
		return name + ": " + work
	}
	return name + work
}

func (p *page) addView(label string, whole, part *analysis.Run, turn int) {
	v := view{Document: document.Describe(part), Label: label, Rows: part.Rows}
	if len(part.Findings) == 0 && part.Spans > 0 {
		v.NoFindings = document.NoFindings(part)
	}
	p.Views = append(p.Views, v)
	p.Data.Views = append(p.Data.Views, describeView(part, turn, time.Duration(part.Start-whole.Start)))
}

func (p *page) addTurns(r *analysis.Run) {
	if len(r.Turns) < 2 {
		return
	}
	turns := r.TurnsByTime()
	if len(turns) > mostTurns {
		turns = turns[len(turns)-mostTurns:]
		p.Notes = append(p.Notes, fmt.Sprintf("Only the slowest %s can be picked.", words.Count(mostTurns, "turn")))
	}
	slices.Sort(turns)
	spans := r.Partition.SpansByTurn()
	for _, i := range turns {
		turn := r.Turns[i]
		label := fmt.Sprintf("turn %d: %s, %s", i+1, words.Time(turn.Active()), words.Count(turn.Calls, "call"))
		if turn.Name != "" {
			label += ", " + turn.Name
		}
		p.addView(label, r, r.OfSpans(spans[i]), i)
	}
}

func percent(part, whole time.Duration) string {
	return fmt.Sprintf("%.3f", 100*float64(part)/float64(max(whole, 1)))
}
