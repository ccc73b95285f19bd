package runfile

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

	"github.com/stagebar/stagebar/internal/names"
)

// archive moves the run in dir, if there is one, to earlier/START-TIME.
func archive(dir string) error {
	found, err := ourFiles(dir)
	if err != nil || len(found) == 0 {
		return err
	}
	earlier := filepath.Join(dir, names.DirEarlier)
	if err := os.MkdirAll(earlier, 0o777); err != nil {
		return err
	}
	last := found[len(found)-1] // the trace, if there is one
	base := filepath.Join(earlier, startTime(filepath.Join(dir, last)).UTC().Format(timeLayout))
	target := base
	for n := 2; ; n++ {
		if err := os.Mkdir(target, 0o777); err == nil {
			break
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
		target = fmt.Sprintf("%s-%03d", base, n)
	}
	for _, name := range found {
		if err := os.Rename(filepath.Join(dir, name), filepath.Join(target, name)); err != nil {
			return err
		}
	}
	return nil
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
	earlier := filepath.Join(d.Path, names.DirEarlier)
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
