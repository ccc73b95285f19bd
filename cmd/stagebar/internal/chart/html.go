package chart

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/findings"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/render"
	"github.com/stagebar/stagebar/internal/result"
	"github.com/stagebar/stagebar/internal/span"
	"github.com/stagebar/stagebar/internal/timeline"
	"github.com/stagebar/stagebar/internal/words"
)

// mostCalls keeps the waterfall within the height that browsers can scroll.
const mostCalls = 200_000

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string

	pageTemplate = template.Must(template.New("page").Parse(pageHTML))
)

type page struct {
	Style    template.CSS
	Script   template.JS
	Headline string
	Notes    []string
	Findings []findings.Finding
	Stages   []pageStage
	Legend   []pageStage
	Folders  [][]string
	Data     pageData
}

type pageStage struct {
	Name, Color, Time, Share, Bytes string
	Percent                         float64
	IsPhase                         bool
}

// pageData is what the script draws. Its times are in milliseconds.
type pageData struct {
	Wall  float64      `json:"wall"`
	Peak  int          `json:"peak"`
	Steps [][2]float64 `json:"steps"`
	Calls []pageCall   `json:"calls"`
}

type pageCall struct {
	Name    string     `json:"name"`
	Nested  bool       `json:"nested,omitempty"`
	Bad     bool       `json:"bad,omitempty"`
	Parts   []pagePart `json:"parts"`
	Details string     `json:"details"`
}

type pagePart struct {
	From  float64 `json:"from"`
	To    float64 `json:"to"`
	Color string  `json:"color"`
}

// HTML writes the report as one page that needs no network.
func HTML(w io.Writer, r *result.Run) error {
	d := render.Describe(r)
	p := page{
		Style: template.CSS(pageCSS), Script: template.JS(pageJS),
		Headline: strings.Join(d.Headline, " · "), Notes: d.Notes, Findings: r.Findings,
		Data: pageData{Wall: result.Millis(r.Rows.Wall()), Peak: r.Occupancy.Peak(), Steps: [][2]float64{}, Calls: []pageCall{}},
	}
	for i, row := range r.Rows {
		if row.Time == 0 || row.Name == names.Unphased.Row() && row.Time == r.Rows.Stage(names.Wire) {
			continue
		}
		stage := pageStage{
			Name: words.Plain(row.Name), Color: css(colorOf(row.Name, i)), Time: words.Time(row.Time), IsPhase: row.IsPhase(),
			Share: words.Share(row.Time, r.Rows.Wall()), Percent: 100 * float64(row.Time) / float64(max(r.Rows.Wall(), 1)),
		}
		if row.Bytes.N() > 0 {
			stage.Bytes = words.Bytes(row.Bytes.N())
		}
		p.Stages = append(p.Stages, stage)
	}
	for _, step := range r.Occupancy {
		p.Data.Steps = append(p.Data.Steps, [2]float64{result.Millis(step.At), float64(step.InFlight)})
		p.Data.Wall = max(p.Data.Wall, result.Millis(step.At))
	}
	for _, c := range r.Calls[:min(len(r.Calls), mostCalls)] {
		p.Data.Calls = append(p.Data.Calls, describeCall(c, r.Start))
	}
	p.Legend = legendOf(p.Data.Calls)
	if len(r.Calls) > mostCalls {
		p.Notes = append(p.Notes, fmt.Sprintf("The waterfall has the first %s.", words.Count(mostCalls, "call")))
	}
	for _, row := range d.Folders.Rows {
		p.Folders = append(p.Folders, row.Cells)
	}
	return pageTemplate.Execute(w, p)
}

// legendOf lists the colors that the waterfall uses.
func legendOf(calls []pageCall) (legend []pageStage) {
	used := map[string]bool{}
	for _, call := range calls {
		for _, part := range call.Parts {
			used[part.Color] = true
		}
	}
	for _, name := range names.RowNames() {
		if color := css(palette[name]); used[color] {
			used[color], legend = false, append(legend, pageStage{Name: name, Color: color})
		}
	}
	return legend
}

func describeCall(c timeline.Call, origin int64) pageCall {
	at := func(nanos int64) float64 { return result.Millis(time.Duration(nanos - origin)) }
	call := pageCall{Name: words.Plain(c.Label()), Nested: c.Within != span.None, Bad: c.Status() != "ok"}
	facts := c.Facts()
	details := []string{
		call.Name, fmt.Sprintf("%s call, stage %s: %s %s", c.Kind, c.Stage, c.Status(), words.Plain(c.ErrorType())),
		fmt.Sprintf("%s, from %.3f s", words.Time(c.Length()), at(c.Start)/1000),
	}
	for _, s := range c.Stretches(nil) {
		color := palette[s.Phase.Row()]
		if s.Phase == names.Unphased {
			color = palette[c.Stage.String()]
		} else {
			details = append(details, fmt.Sprintf("  %s: %s", s.Phase, words.Time(time.Duration(s.End-s.Start))))
		}
		call.Parts = append(call.Parts, pagePart{at(s.Start), at(s.End), css(color)})
	}
	if call.Parts == nil {
		call.Parts = []pagePart{{at(c.Start), at(c.End), css(palette[c.Stage.String()])}}
	}
	for _, pair := range [][2]string{
		{"in flight", c.Joined().String()}, {"model", facts.Model}, {"server", facts.Server},
		{"input tokens", facts.InputTokens.String()}, {"output tokens", facts.OutputTokens.String()},
		{"bytes out", facts.BytesOut.String()}, {"bytes in", facts.BytesIn.String()},
	} {
		if pair[1] != "" {
			details = append(details, pair[0]+": "+words.Plain(pair[1]))
		}
	}
	call.Details = strings.Join(details, "\n")
	return call
}
