package runfolder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/stagebar/stagebar/internal/runfolder/layout"
)

// archive moves the run in dir, if there is one, to earlier/START-TIME.
func archive(dir string) error {
	found, err := ourFiles(dir)
	if err != nil || len(found) == 0 {
		return err
	}
	last := found[len(found)-1] // the trace, if there is one
	target, err := newEarlier(dir, startTime(filepath.Join(dir, last)).UTC().Format(timeLayout))
	if err != nil {
		return err
	}
	for _, name := range found {
		if err := os.Rename(filepath.Join(dir, name), filepath.Join(target, name)); err != nil {
			return err
		}
	}
	return nil
}

// newEarlier makes a folder in earlier/, with a number after its name if that is taken.
func newEarlier(dir, name string) (string, error) {
	base := filepath.Join(dir, layout.DirEarlier, name)
	if err := os.MkdirAll(filepath.Dir(base), 0o777); err != nil {
		return "", err
	}
	for n, target := 2, base; ; n++ {
		if err := os.Mkdir(target, 0o777); !errors.Is(err, fs.ErrExist) {
			return target, err
		}
		target = fmt.Sprintf("%s-%03d", base, n)
	}
}

var spanStart = regexp.MustCompile(`"startTimeUnixNano":"(\d+)"`)

// startTime returns the earliest start among a trace's first spans, or for a run
// without any the time of its file.
func startTime(path string) time.Time {
	start := time.Now()
	if info, err := os.Stat(path); err == nil {
		start = info.ModTime()
	}
	head, _ := readHead(path, 64<<10) // The file's time will do.
	for _, match := range spanStart.FindAllStringSubmatch(head, -1) {
		if nanos, err := strconv.ParseInt(match[1], 10, 64); err == nil && nanos < start.UnixNano() {
			start = time.Unix(0, nanos)
		}
	}
	return start
}

// Prune removes the oldest runs in earlier/ until the others fit in limit bytes.
// It touches only our files, in folders that we named.
func (d *Dir) Prune(limit int64) error {
	earlier := filepath.Join(d.Path, layout.DirEarlier)
	runs, err := os.ReadDir(earlier)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, run := range slices.Backward(runs) {
		if !run.IsDir() || !startsWithTime(run.Name()) {
			continue
		}
		dir := filepath.Join(earlier, run.Name())
		found, _ := ourFiles(dir) // A folder with someone else's file in it has none.
		if isEditedReport(dir) {
			found = slices.DeleteFunc(found, func(name string) bool {
				return name == layout.FileReport || name == layout.FileChecksum
			})
		}
		for _, name := range found {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
				limit -= info.Size()
			}
		}
		if limit >= 0 || len(found) == 0 {
			continue
		}
		for _, name := range found {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		}
		_ = os.Remove(dir) // It stays if the user has put something in it.
	}
	return err
}

func startsWithTime(name string) bool {
	_, err := time.Parse(timeLayout, name[:min(len(name), len(timeLayout))])
	return err == nil
}
