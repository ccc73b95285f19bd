// Package logfiles finds the files that may be agents' logs: in folders that the user names, or
// where each agent keeps them. It opens none.
package logfiles

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/livedb"
	"github.com/stagebar/stagebar/internal/words"
)

// suffixes end the names of the files in a folder that may be logs.
var suffixes = []string{".jsonl", ".jsonl.gz", ".jsonl.zst", ".jsonl.record"}

// File is one that may be a log.
type File struct {
	Path    string
	Written time.Time
}

// firstAgent is earlier than any coding agent. An archive may give all its files such a date.
var firstAgent = time.Date(2023, 1, 1, 0, 0, 0, 0, time.UTC)

// EndsBefore reports whether the file was last written before a time, so that it need not be read.
func (f File) EndsBefore(since time.Time) bool {
	const clockSlack = time.Minute
	return f.Written.After(firstAgent) && f.Written.Add(clockSlack).Before(since)
}

// Find returns the files below some folders, the oldest first, so that a session comes before
// its copies. Beside those it returns what could not be looked at, each with the cause. It takes
// JSON Lines, the files whose names match a pattern, and any file that is given in place of a folder.
func Find(ctx context.Context, dirs []string, patterns ...string) (files []File, faults []string) {
	visit := func(path string, entry fs.DirEntry, err error) error {
		isCandidate := slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(path, suffix) })
		if err == nil && !entry.IsDir() && (isCandidate || matchesAny(entry.Name(), patterns)) {
			var info fs.FileInfo
			if info, err = os.Stat(path); err == nil && !info.Mode().IsRegular() {
				err = errors.New("it is not a regular file") // To open a pipe would wait for its writer.
			} else if err == nil {
				files = append(files, Of(path, info))
			}
		}
		if err != nil {
			faults = append(faults, Fault(path, err))
		}
		return ctx.Err()
	}
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err == nil && info.Mode().IsRegular() {
			files = append(files, Of(dir, info))
			continue
		}
		// The separator makes the walk follow dir if it is a link. Its only error is the context's.
		_ = filepath.WalkDir(dir+string(filepath.Separator), visit)
	}
	slices.SortStableFunc(files, func(a, b File) int { return a.Written.Compare(b.Written) })
	return files, faults
}

func matchesAny(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := filepath.Match(pattern, name) // The patterns are our own.
		return matches
	})
}

// Of returns a file with the time of its last change, which for a database may be that of its journal.
func Of(path string, info fs.FileInfo) File {
	if extension := filepath.Ext(path); extension == ".jsonl" || extension == ".json" {
		return File{path, info.ModTime()}
	}
	return File{path, livedb.Written(path, info.ModTime())}
}

// Patterns returns those for the names of the logs that are not JSON Lines.
func Patterns(formats []*agentlog.Format) (patterns []string) {
	for _, format := range formats {
		patterns = append(patterns, format.FileNames...)
	}
	return patterns
}

// Fault names a file that cannot be read, and the cause.
func Fault(path string, err error) string {
	if wrapped, ok := errors.AsType[*fs.PathError](err); ok {
		err = wrapped.Err
	}
	return fmt.Sprintf("%s (%v)", path, err)
}

// UsualPlaces returns where the agents keep their logs, whether or not they exist.
func UsualPlaces(formats []*agentlog.Format) (places []string) {
	home, err := os.UserHomeDir()
	for _, format := range formats {
		for _, place := range format.Places(home) {
			// Without a home, only a place that a variable names is left.
			if (err == nil || filepath.IsAbs(place)) && !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
	}
	return places
}

// IsMissing reports whether there is nothing at a path.
func IsMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// NoneIn returns the error for a machine on which no agent has left a log.
func NoneIn(places []string) error {
	home, _ := os.UserHomeDir() // Without one, the paths are shown whole.
	shown := make([]string, len(places))
	for i, place := range places {
		shown[i] = place
		if rest, isInHome := strings.CutPrefix(place, home+string(filepath.Separator)); isInHome && home != "" {
			shown[i] = filepath.Join("~", rest)
		}
	}
	return fmt.Errorf("found no agent's log in %s; name a log or its folder, measure any agent with "+
		"stagebar run --proxy auto -- COMMAND, or try stagebar demo", words.List(shown, len(shown)))
}
