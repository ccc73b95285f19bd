package runfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/render"
)

// foreignError names a file that has one of our names, but is someone else's.
type foreignError string

func (e foreignError) Error() string { return "its " + string(e) + " was not written by stagebar" }

// traceOpening is how each line of our trace starts.
const traceOpening = `{"resourceSpans":[{"resource":{"attributes":[{"key":"` + string(names.FormatKey) + `"`

// openings tell our files by their content, which holds in a copied folder too.
var openings = map[string]*regexp.Regexp{
	names.FileGraph:     regexp.MustCompile(`^` + render.GraphHeader + `\n(?s:.*)\nwire\.queue,`),
	names.FileOccupancy: regexp.MustCompile(`^` + render.OccupancyHeader + `\n`),
	names.FileCalls:     regexp.MustCompile(`^name,stage,kind,start_ms,in_flight,`),
	names.FileFiles:     regexp.MustCompile(`^` + render.FilesHeader + `\n`),
	names.FilePasses:    regexp.MustCompile(`^` + render.PassesHeader + `\n`),
	names.FileReport:    regexp.MustCompile(`^wall \S+( m?s)?   .*peak in flight `),
	names.FileSummary:   regexp.MustCompile(`^\{\s*"format": *\d+,`),
}

// isOurs reports whether dir has our file of that name. Someone else's is an error.
func isOurs(dir, name string) (bool, error) {
	path := filepath.Join(dir, name)
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if !info.Mode().IsRegular() {
		return false, foreignError(name)
	}
	head, err := readHead(path, 512)
	if err != nil {
		return false, err
	}
	if name == names.FileTrace && strings.HasPrefix(traceOpening, head[:min(len(head), len(traceOpening))]) ||
		name != names.FileTrace && openings[name].MatchString(head) {
		return true, nil
	}
	return false, foreignError(name)
}

// ourFiles returns the names of the run's files in dir.
func ourFiles(dir string) (found []string, err error) {
	for _, name := range names.RunFiles {
		if ours, err := isOurs(dir, name); err != nil {
			return nil, err
		} else if ours {
			found = append(found, name)
		}
	}
	// Other tools write this very header, so alone it proves nothing.
	if len(found) == 1 && found[0] == names.FileOccupancy {
		return nil, foreignError(names.FileOccupancy)
	}
	return found, nil
}

func readHead(path string, size int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, size))
	return string(head), err
}
