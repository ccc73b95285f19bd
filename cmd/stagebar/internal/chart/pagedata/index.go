package pagedata

import (
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/overview"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// Index is what the page needs for its first view.
type Index struct {
	Origin   int64 `json:"origin"` // the run's start, in Unix milliseconds; other times count from there
	Zone     int   `json:"zone"`   // seconds east of UTC, at the origin
	Wall     int64 `json:"wall"`
	OfMany   bool  `json:"ofMany"`   // it has several sessions, and so an overview
	UnderRun bool  `json:"underRun"` // all of its time is a command's

	Report   Report          `json:"report"` // without its HTML, which is in the page itself
	Outside  Rows            `json:"outside"`
	Kinds    []overview.Kind `json:"kinds"`
	Figures  []Figure        `json:"figures"`
	Owners   []Owner         `json:"owners,omitempty"`
	Sessions []Session       `json:"sessions,omitempty"`
	Turns    []*Turn         `json:"turns,omitempty"` // by start
	Weeks    Trend           `json:"weeks"`
	Versions Trend           `json:"versions"`
	// Summarised says what was left out to keep the page small.
	Summarised []string `json:"summarised,omitempty"`
}

// Figure names a count of tokens.
type Figure struct {
	Key   string `json:"key"`
	Label string `json:"label"`
}

// Session is what its turns do not tell.
type Session struct {
	ID     string `json:"id"`
	Title  string `json:"title,omitempty"`
	Resume string `json:"resume,omitempty"`
	Chunk  int    `json:"chunk,omitempty"` // that has its report, from 1
}

// Trend has the figures that do not depend on the task, by week or by version.
type Trend struct {
	Caption string     `json:"caption"`
	Head    []string   `json:"head,omitempty"`
	Rows    []TrendRow `json:"rows,omitempty"`
	Verdict string     `json:"verdict"`
}

// TrendRow is one week or version.
type TrendRow struct {
	Key   string   `json:"key"`
	Label string   `json:"label"`
	Cells []string `json:"cells"`
}

func (b *builder) describeRun() {
	r := b.Run.Run
	_, zone := time.Unix(0, r.Start).Zone()
	b.index = Index{
		Origin: r.Start / int64(time.Millisecond), Zone: zone, Wall: offset(r.End, r.Start),
		OfMany: overview.Suits(r), UnderRun: r.Command != tree.None, Kinds: overview.Kinds,
	}
	for _, figure := range work.Figures {
		b.index.Figures = append(b.index.Figures, Figure{figure.Key, figure.Label})
	}
	b.sessionOf = map[string]int{}
	b.index.Report = b.reportOf(r, b.evidence)
	if b.index.OfMany {
		b.index.Report.Steps = nil
		b.index.Weeks, b.index.Versions = b.trend(overview.ByWeek), b.trend(overview.ByVersion)
		return
	}
	b.index.Wall = max(b.index.Wall, int64(r.Rows.Wall()))
	b.index.Outside = b.describeRows(b.Turn(tree.None), r.Start, scopes{b.evidence})
}

func (b *builder) trend(by overview.By) (t Trend) {
	groups := overview.Groups(b.Run.Run, by)
	rows, caption := overview.Speeds(groups)
	if rows == nil {
		return t
	}
	verdict := overview.Verdict(overview.Changes(groups))
	t = Trend{Caption: words.Plain(caption), Head: rows[0], Verdict: words.Plain(verdict)}
	for i, label := range overview.Labels(groups, by) {
		t.Rows = append(t.Rows, TrendRow{plain(groups[i].Key), plain(label), rows[i+1]})
	}
	return t
}
