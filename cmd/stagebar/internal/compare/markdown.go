package compare

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

// WriteMarkdown writes the diff for a pull request.
func (d *Diff) WriteMarkdown(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "### stagebar: %s to %s\n\n", escape(d.Before.Name), escape(d.After.Name))
	for _, paragraph := range append(d.verdict(), strings.Join(d.intro(), " ")) {
		fmt.Fprintf(&out, "%s\n\n", escape(paragraph))
	}

	// An indented block has no fence that a stage's name could close.
	var bars strings.Builder
	p := screen.NewPage(screen.FullWidth)
	report.AddBars(p, d.bars()...)
	_ = p.Print(&bars) // It writes to memory.
	for line := range strings.Lines(bars.String()) {
		out.WriteString("    " + line)
	}
	for _, table := range append(d.changeTables(), d.countTable()) {
		out.WriteString("\n")
		for i, row := range table {
			for _, cell := range row {
				out.WriteString("| " + strings.Replace(escape(cell), "  ", "&nbsp;&nbsp;", 1) + " ")
			}
			out.WriteString("|\n")
			if i == 0 {
				out.WriteString("|---" + strings.Repeat("|--:", len(row)-1) + "|\n")
			}
		}
	}
	for _, line := range d.ending() {
		out.WriteString("\n" + escape(line) + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// markup matches what Markdown could take for more than text. An underscore
// inside a word, and a tilde by itself, cannot be.
var markup = regexp.MustCompile("[\\\\`*\\[\\]|&#$!]|\\b_+|_+\\b|~[^ ]|://")

var entities = strings.NewReplacer("<", "&lt;", ">", "&gt;", "@", "@&#8203;")

func escape(text string) string {
	return entities.Replace(markup.ReplaceAllStringFunc(words.Plain(text), func(match string) string {
		var escaped strings.Builder
		for _, c := range match {
			if strings.ContainsRune("\\`*[]|&#$!_~:", c) {
				escaped.WriteByte('\\')
			}
			escaped.WriteRune(c)
		}
		return escaped.String()
	}))
}
