package main

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
)

// fileKind is a kind of file that a command writes.
type fileKind struct {
	name string
	is   func(file io.Reader) bool
}

var (
	pageFile   = fileKind{"an HTML page", hasType("text/html")}
	pngFile    = fileKind{"a PNG image", hasType("image/png")}
	promptFile = fileKind{"a saved prompt", func(file io.Reader) bool {
		return bytes.HasPrefix(headOf(file), []byte("==> "))
	}}
	svgFile = fileKind{"an SVG image", func(file io.Reader) bool {
		head := bytes.TrimSpace(headOf(file))
		isXML := bytes.HasPrefix(head, []byte("<?xml"))
		return bytes.HasPrefix(head, []byte("<svg")) || isXML && bytes.Contains(head, []byte("<svg"))
	}}
	cpuProfileFile = fileKind{"a CPU profile", func(file io.Reader) bool {
		parsed, err := profile.Parse(io.LimitReader(file, maxCPUProfile))
		return err == nil && parsed.PeriodType != nil && parsed.PeriodType.Type == "cpu"
	}}
)

// maxCPUProfile is far more than profile writes, and spares reading a large trace to refuse it.
const maxCPUProfile = 8 << 20

func headOf(file io.Reader) []byte {
	head, _ := io.ReadAll(io.LimitReader(file, 512)) // What cannot be read is of no kind.
	return head
}

func hasType(mediaType string) func(io.Reader) bool {
	return func(file io.Reader) bool { return strings.HasPrefix(http.DetectContentType(headOf(file)), mediaType) }
}

// output is a file that the user has asked for.
type output struct {
	path   string // empty if they have not
	kind   fileKind
	inputs []string // the files and run folders that the command reads
}

// check refuses a path that holds an input, or a file of another kind. In
// "--html traces/*.json", the shell gives the first trace to the flag.
func (o output) check() error {
	info, err := os.Stat(o.path)
	if err != nil || !info.Mode().IsRegular() {
		return nil // There is nothing to lose, or it is a device such as /dev/stdout.
	}
	inRun := runfolder.IsRun(filepath.Dir(o.path)) && slices.Contains(layout.RunFiles, filepath.Base(o.path))
	switch {
	case slices.ContainsFunc(o.inputs, func(input string) bool { return sameFile(input, o.path) }):
		return usageError("%s is an input, and would be overwritten with %s; name another file", o.path, o.kind.name)
	case info.Size() == 0 && !inRun:
		return nil
	}
	file, err := os.Open(o.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if !o.kind.is(file) {
		return usageError("%s is not %s, so it is not overwritten; name another file, or remove it", o.path, o.kind.name)
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// create checks the path, and opens it empty.
func (o output) create(mode os.FileMode) (*os.File, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	return os.OpenFile(o.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
}

// write makes the whole content first, so that a failure leaves an old file as it was.
func (o output) write(c console, write func(io.Writer) error) error {
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	if err := o.check(); err != nil {
		return err
	}
	if err := os.WriteFile(o.path, content.Bytes(), 0o666); err != nil {
		return err
	}
	c.say("wrote " + o.path)
	return nil
}
