package traceio

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/result"
	"github.com/stagebar/stagebar/internal/timeline"
	"github.com/stagebar/stagebar/internal/words"
)

// Folder is what a run folder has beside its trace.
type Folder struct {
	Summary *result.Summary // nil if the process was killed before it wrote one
	Files   []result.File
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func has(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// IsRun reports whether path is the folder of one run.
func IsRun(path string) bool { return has(path, names.FileSummary) || has(path, names.FileTrace) }

// RunsIn returns the run folders directly inside dir.
func RunsIn(dir string) (runs []string) {
	entries, _ := os.ReadDir(dir) // What is no folder has no runs.
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); entry.Name() != names.DirEarlier && IsRun(path) {
			runs = append(runs, path)
		}
	}
	return runs
}

// readFile parses a file of a run folder, if it is there.
func readFile(dir, name string, parse func(text string) error) error {
	path := filepath.Join(dir, name)
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	data, err := readAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err == nil {
		err = parse(string(data))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// ReadFolder reads a run's summary and its list of files.
func ReadFolder(dir string) (folder Folder, err error) {
	err = readFile(dir, names.FileSummary, func(text string) error {
		// The format comes first, since another may have other types for the rest.
		var version struct{ Format int64 }
		if err := json.Unmarshal([]byte(text), &version); err != nil || version.Format < 1 {
			return errors.New("it is damaged, or not stagebar's; remove it, and the run is read from " + names.FileTrace)
		}
		if err := checkFormat(version.Format); err != nil {
			return err
		}
		return json.Unmarshal([]byte(text), &folder.Summary)
	})
	if err != nil {
		return folder, err
	}
	err = readFile(dir, names.FileFiles, func(text string) (err error) {
		folder.Files, err = readFiles(text)
		return err
	})
	return folder, err
}

// ReadPasses returns the rows of a run's passes.csv, if it has one.
func ReadPasses(dir string) (passes []timeline.Rows, err error) {
	err = readFile(dir, names.FilePasses, func(text string) (err error) {
		passes, err = readPasses(text)
		return err
	})
	return passes, err
}

func checkFormat(format int64) error {
	if format > names.Format {
		return fmt.Errorf("the run has format %d, and this stagebar reads up to format %d; install a newer one", format, names.Format)
	}
	return nil
}

// filesOf returns the files to read for an input, and its run folder if it is or is in one.
func filesOf(name string) (files []string, dir string, err error) {
	switch {
	case !isDir(name) && filepath.Base(name) == names.FileTrace && !isURL(name):
		return []string{name}, filepath.Dir(name), nil
	case !isDir(name):
		return []string{name}, "", nil
	case has(name, names.FileTrace):
		return []string{filepath.Join(name, names.FileTrace)}, name, nil
	}
	// A folder that was shared without its trace still has its bar and its teeth.
	for _, table := range []string{names.FileGraph, names.FileOccupancy} {
		if has(name, table) {
			files = append(files, filepath.Join(name, table))
		}
	}
	if len(files) > 0 || has(name, names.FileSummary) {
		if _, err := ReadFolder(name); err != nil || len(files) > 0 {
			return files, name, err
		}
	}
	if runs := RunsIn(name); len(runs) > 0 {
		return nil, "", fmt.Errorf("%s holds several runs; name one of %s", name, words.List(runs, 6))
	}
	return nil, "", fmt.Errorf("%s is not a run folder: it has no %s", strings.TrimSuffix(name, "/"), names.FileTrace)
}
