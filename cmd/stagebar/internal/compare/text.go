package compare

import (
	"io"

	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/report/screen"
)

// WriteText writes the diff for a terminal of that width.
func (d *Diff) WriteText(w io.Writer, width int) error {
	p := screen.NewPage(width)
	if d.Before.Name != "before" || d.After.Name != "after" {
		p.Wrap("before  ", d.Before.Name)
		p.Wrap("after   ", d.After.Name)
	}
	for _, line := range d.intro() {
		p.Wrap("", line)
	}
	p.Gap()
	report.AddBars(p, d.bars()...)
	d.addTables(p)
	if counts := d.countTable(); counts != nil {
		p.Gap()
		p.Table("Lrrr", counts)
	}
	for _, line := range append(d.ending(), d.verdict()...) {
		p.Gap()
		p.Wrap("", line)
	}
	return p.Print(w)
}

func (d *Diff) addTables(p *screen.Page) {
	for _, table := range d.changeTables() {
		p.Gap()
		p.Table("Lrlrlrrl", p.Narrowed(table, 2, 4)) // A narrow page goes without the intervals.
	}
}
