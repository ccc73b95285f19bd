// Package saved reads what a run folder knows beside its spans. Only the command needs that, so it
// is apart from the writing, which is linked into a user's program.
package saved

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
	"github.com/stagebar/stagebar/internal/runfolder/sheet"
	"github.com/stagebar/stagebar/internal/words"
)

// maxText is the largest file that [ReadText] takes into memory.
const maxText = 256 << 20

// Folder is what a run folder has that its trace cannot give.
type Folder struct {
	Summary *runfolder.Summary // nil if the process was killed before it wrote one
	Files   []analysis.File
	// Unwritten counts the spans that are missing from the trace, as after a full disk.
	Unwritten int64
}

func has(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// Sources returns the files to read for the run in dir: its trace or, in a folder
// that was shared without one, the tables of its bar and its occupancy.
func Sources(dir string) (files []string, err error) {
	if has(dir, layout.FileTrace) {
		return []string{filepath.Join(dir, layout.FileTrace)}, nil
	}
	for _, table := range []string{layout.FileGraph, layout.FileOccupancy} {
		if has(dir, table) {
			files = append(files, filepath.Join(dir, table))
		}
	}
	// A later format may have other files, and its summary then says so.
	if _, err := Read(dir); err != nil || len(files) > 0 {
		return files, err
	}
	if runs := runfolder.RunsIn(dir); len(runs) > 0 {
		return nil, fmt.Errorf("%s holds several runs; name one of %s", dir, words.List(runs, 6))
	}
	return nil, fmt.Errorf("%s is not a run folder: it has no %s", strings.TrimSuffix(dir, "/"), layout.FileTrace)
}

// Read reads a run's summary and its list of files.
func Read(dir string) (folder Folder, err error) {
	folder.Unwritten = runfolder.Unwritten(dir)
	err = ReadText(dir, layout.FileSummary, func(text string) (err error) {
		folder.Summary, err = parseSummary(text)
		return err
	})
	if err != nil {
		return folder, err
	}
	err = ReadText(dir, layout.FileFiles, func(text string) (err error) {
		folder.Files, err = parseFiles(text)
		return err
	})
	return folder, err
}

// ReadText gives parse the text of one of a run's files, if it is there. The file
// may have been saved again by a spreadsheet or an editor.
func ReadText(dir, name string, parse func(text string) error) error {
	path := filepath.Join(dir, name)
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	var text strings.Builder
	size, err := io.Copy(&text, io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxText+1))
	if size > maxText {
		err = fmt.Errorf("it is over the limit of %d MiB", maxText>>20)
	}
	if err == nil {
		err = parse(text.String())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func parseSummary(text string) (summary *runfolder.Summary, err error) {
	// The format comes first, since another may have other types for the rest.
	var version struct{ Format int64 }
	if err := json.Unmarshal([]byte(text), &version); err != nil || version.Format < 1 {
		return nil, errors.New("it is damaged, or not stagebar's; remove it, and the run is read from " + layout.FileTrace)
	}
	if err := runfolder.CheckFormat(version.Format); err != nil {
		return nil, err
	}
	err = json.Unmarshal([]byte(text), &summary)
	return summary, err
}

func parseFiles(text string) ([]analysis.File, error) {
	const path, bytes, packedBytes, status, reason = 0, 1, 2, 3, 4
	table, err := sheet.Read(text, status+1, runfolder.Files.Header...)
	if err != nil {
		return nil, err
	}
	files := []analysis.File{}
	err = table.Each(func(row sheet.Row) error {
		size, sizeErr := count(table, row, bytes)
		packed, packedErr := count(table, row, packedBytes)
		files = append(files, analysis.File{
			Path: runfolder.CellText(row.Cells[path]), Bytes: size, PackedBytes: packed.N(),
			Status: row.Cells[status], Reason: runfolder.CellText(row.Cells[reason]),
		})
		return cmp.Or(sizeErr, packedErr)
	})
	return files, err
}

func count(table *sheet.Table, row sheet.Row, column int) (maybe.Int, error) {
	if row.Cells[column] == "" {
		return maybe.Int{}, nil
	}
	n, err := table.Whole(row, column)
	return maybe.Of(n), err
}
