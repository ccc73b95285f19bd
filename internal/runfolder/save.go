package runfolder

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
)

// Save writes every file but the trace. One that fails does not stop the others.
// The summary comes last, so a reader who sees it finds the rest.
func (d *Dir) Save(run *analysis.Run) (failure error) {
	for _, t := range Tables {
		if t.wanted != nil && !t.wanted(run) {
			continue
		}
		err := d.replace(t.File, func(w io.Writer) error { return t.Write(w, run) })
		if isForeign(err) && t.yields {
			d.warnOnce(fmt.Sprintf("the run in %s lacks a table, since %v", d.Path, err))
		} else {
			failure = cmp.Or(failure, err)
		}
	}
	return cmp.Or(failure, d.SaveSummary(run))
}

// SaveSummary writes the two files that hold the counts of lost spans.
func (d *Dir) SaveSummary(run *analysis.Run) error {
	return cmp.Or(d.saveReport(run), d.saveTotals(run))
}

func (d *Dir) saveTotals(run *analysis.Run) error {
	return d.replace(layout.FileSummary, func(w io.Writer) error { return WriteSummary(w, run) })
}

func (d *Dir) saveReport(run *analysis.Run) error {
	if _, err := isOurs(d.Path, layout.FileReport); err != nil {
		return err
	}
	if isEditedReport(d.Path) {
		d.warnOnce(filepath.Join(d.Path, layout.FileReport) + " has been edited, so it stays as it is")
		return nil
	}
	var text strings.Builder
	if err := safely(&text, func(w io.Writer) error { return report.WriteFile(w, run) }); err != nil {
		return err
	}
	sums := checksum(text.String())
	// The report that is there stays ours, in case of a kill between the two writes.
	if hasChecksum(d.Path) {
		old, _ := readHead(filepath.Join(d.Path, layout.FileReport), maxReport) // It has just been read.
		sums += checksum(old)
	}
	// Without a checksum, there is no telling whether the report was edited.
	if d.setAside != nil && has(d.Path, layout.FileReport) && !hasChecksum(d.Path) {
		if err := d.moveAside(layout.FileReport); err != nil {
			return err
		}
	}
	if err := d.replaceText(layout.FileChecksum, sums); err != nil {
		return err
	}
	return d.replaceText(layout.FileReport, text.String())
}

func (d *Dir) replaceText(name, text string) error {
	return d.replace(name, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

// replace writes a file beside its place first, so a reader never sees half of it.
func (d *Dir) replace(name string, write func(io.Writer) error) error {
	if _, err := isOurs(d.Path, name); err != nil {
		return err
	}
	draft := filepath.Join(d.Path, layout.DraftPrefix+name)
	file, err := os.Create(draft)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 64<<10)
	err = cmp.Or(safely(out, write), out.Flush(), file.Close())
	if err == nil && d.setAside != nil && filepath.Ext(name) == ".csv" && differ(draft, filepath.Join(d.Path, name)) {
		err = d.moveAside(name)
	}
	if err == nil {
		err = os.Rename(draft, filepath.Join(d.Path, name))
	}
	if err != nil {
		_ = os.Remove(draft)
		return fmt.Errorf("cannot write %s: %w", name, err)
	}
	return nil
}

// differ reports whether there is an old file, and it is not the same as the new one.
func differ(newPath, oldPath string) bool {
	old, err := os.ReadFile(oldPath)
	text, _ := os.ReadFile(newPath) // It has just been written.
	return err == nil && !bytes.Equal(old, text)
}

func (d *Dir) moveAside(name string) error {
	aside, err := d.setAside()
	if err != nil {
		return err
	}
	return os.Rename(filepath.Join(d.Path, name), filepath.Join(aside, name))
}

// safely turns a panic into an error. A fault of ours may cost a file, but never
// the agent's process.
func safely(w io.Writer, write func(io.Writer) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in stagebar: %v", cause)
		}
	}()
	return write(w)
}
