package chart

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/chart/pagedata"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/overview"
	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/words"
)

//go:embed page/*.html page/*.css page/script/*.js page/uplot
var pageFiles embed.FS

// The template escapes users' text. It calls plain on it as well, so that no
// character in it can reorder the text around it.
var pageTemplate = template.Must(template.New("page.html").Funcs(template.FuncMap{
	"plain": words.Plain, "time": words.Time, "color": cssColor, "percent": percent, "phase": phaseLabel,
}).ParseFS(pageFiles, "page/*.html"))

type page struct {
	Name       string
	Style      template.CSS
	Script     template.JS
	ScriptHash string // No other script may run.
	Licence    string
	Report     view
	Index      template.HTML
	Chunks     []template.HTML
}

// view is the report of the whole run, of a session or of a turn.
type view struct {
	*document.Document
	NoFindings string
}

// HTML writes the report as one page that needs no network. It is named after the
// inputs that the run was read from.
func HTML(w io.Writer, r *analysis.Run, inputs ...string) error {
	return writePage(w, r, nameOf(r, inputs), pagedata.DefaultLimits)
}

func writePage(w io.Writer, r *analysis.Run, name string, limits pagedata.Limits) error {
	data, err := pagedata.Build(r, limits, render)
	if err != nil {
		return err
	}
	// The library's first line is its address, of which a page that sends nothing has no need.
	_, library, _ := strings.Cut(asset("uplot/uPlot.iife.min.js"), "\n")
	// It would also fail in a browser whose language has no valid name, as under the POSIX locale.
	script := "const uPlot = ((navigator) => {\n" + library + "return uPlot;\n})({ language: 'en' });\n" +
		bundle("main.js")
	hash := sha256.Sum256([]byte(script))
	p := page{
		Name: name, Report: newView(r, document.Describe(r)), Licence: asset("uplot/LICENSE"),
		Style:  template.CSS(paletteCSS() + asset("uplot/uPlot.min.css") + asset("page.css")),
		Script: template.JS(script), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
		Index: dataElement("index", data.Index),
	}
	for i, chunk := range data.Chunks {
		p.Chunks = append(p.Chunks, dataElement(fmt.Sprint("chunk-", i+1), chunk))
	}
	if overview.Suits(r) {
		p.Report.Headline = overview.Headline(r)
		p.Report.Notes = slices.Concat(overview.Remarks(r), p.Report.Notes)
		if unpriced := document.Unpriced(r); unpriced != "" {
			p.Report.Notes = append(p.Report.Notes, unpriced)
		}
	}
	return pageTemplate.Execute(w, p)
}

// dataElement takes base64, in which nothing needs escaping. The template would triple each plus sign.
func dataElement(id, packed string) template.HTML {
	return template.HTML(`<script type="text/plain" id="` + id + `">` + packed + "</script>\n")
}

func asset(name string) string {
	data, err := pageFiles.ReadFile("page/" + name)
	if err != nil {
		panic(err) // It is compiled in.
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n") // as a browser does, before it takes a script's hash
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

func newView(r *analysis.Run, d *document.Document) view {
	v := view{Document: d}
	if len(r.Findings) == 0 && r.Spans > 0 {
		v.NoFindings = "No findings."
	}
	return v
}

func render(r *analysis.Run, d *document.Document) (findings, tables string, err error) {
	var above, below strings.Builder
	if err = pageTemplate.ExecuteTemplate(&above, "findings", newView(r, d)); err == nil {
		err = pageTemplate.ExecuteTemplate(&below, "tables", newView(r, d))
	}
	return above.String(), below.String(), err
}

func percent(part, whole time.Duration) string {
	return fmt.Sprintf("%.1f", 100*float64(part)/float64(max(whole, 1)))
}

// phaseLabel tells a phase from the time until its end, which has the same name everywhere else.
func phaseLabel(name string) string {
	switch name {
	case "first_byte":
		return "from sending to the first byte"
	case "first_token":
		return "from there to the first token"
	}
	return name
}
