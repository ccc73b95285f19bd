package runfolder

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
)

// foreignError names a file that has one of our names, but is someone else's.
type foreignError string

func (e foreignError) Error() string { return "its " + string(e) + " was not written by stagebar" }

func isForeign(err error) bool {
	_, foreign := errors.AsType[foreignError](err)
	return foreign
}

// headSize is enough of a file to hold its opening.
const headSize = 512

// summaryOpening tells our summary. Like a table's header, it holds in a copied folder too.
var summaryOpening = regexp.MustCompile(`^\{\s*"format": *\d+,`)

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
	head, err := readHead(path, headSize)
	if err != nil {
		return false, err
	}
	var ours bool
	switch name {
	case layout.FileChecksum, layout.FileUnwritten:
		ours = true
	case layout.FileTrace: // A kill can leave it empty, or with a part of its first line.
		ours = strings.HasPrefix(head, traceOpening) || strings.HasPrefix(traceOpening, head)
	case layout.FileReport:
		ours = hasChecksum(dir) || looksLikeReport(dir, head)
	case layout.FileSummary:
		ours = summaryOpening.MatchString(head)
	case layout.FileGraph: // People write this header by hand, as an input. Only we write the phases.
		ours = Graph.opens(head) && strings.Contains(head, "\n"+work.Queue.Row()+",")
	default:
		table, isTable := tableIn(name)
		ours = isTable && table.opens(head)
	}
	if !ours {
		return false, foreignError(name)
	}
	return true, nil
}

// maxReport is far more than any report of ours.
const maxReport = 1 << 20

// checksum returns a line of the checksum file. The report is prose, which may
// change freely, so it is known by that and not by its opening.
func checksum(report string) string { return fmt.Sprintf("%x\n", sha256.Sum256([]byte(report))) }

func hasChecksum(dir string) bool {
	report, reportErr := readHead(filepath.Join(dir, layout.FileReport), maxReport)
	sums, sumsErr := readHead(filepath.Join(dir, layout.FileChecksum), headSize)
	return reportErr == nil && sumsErr == nil && strings.Contains(sums, checksum(report))
}

var reportOpening = regexp.MustCompile(`^wall \d`)

// isEditedReport reports whether the report is no longer as we wrote it.
func isEditedReport(dir string) bool {
	return has(dir, layout.FileReport) && has(dir, layout.FileChecksum) && !hasChecksum(dir)
}

// looksLikeReport knows a report without a checksum to match, by its first word and by our
// summary or trace beside it. It moves with its run, but may have the user's notes in it.
func looksLikeReport(dir, head string) bool {
	beside := []string{layout.FileSummary, layout.FileTrace}
	return reportOpening.MatchString(head) && slices.ContainsFunc(beside, func(name string) bool {
		ours, _ := isOurs(dir, name) // What cannot be read vouches for nothing.
		return ours
	})
}

// ourFiles returns the names of the run's files in dir, in the order of
// [layout.RunFiles]. Someone else's file in the run's way is an error.
func ourFiles(dir string) (found []string, err error) {
	for _, name := range layout.RunFiles {
		ours, err := isOurs(dir, name)
		if table, _ := tableIn(name); err != nil && !table.yields {
			return nil, err
		}
		if ours {
			found = append(found, name)
		}
	}
	switch {
	case !slices.ContainsFunc(found, func(name string) bool { return name[0] != '.' }): // "rm out/*" leaves those behind.
		return nil, nil
	case slices.Equal(found, []string{layout.FileOccupancy}): // Other tools write this very header.
		return nil, foreignError(layout.FileOccupancy)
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
