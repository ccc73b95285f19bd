package tree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/stagebar/stagebar/internal/runfolder/layout"
)

// Options say what to leave out, and what to learn of the rest.
type Options struct {
	Ignores  bool
	Patterns []string // more rules
	Files    []string // files of more rules
	Hidden   []string // paths to pass over in silence
	Sizes    bool
}

// Entry is a file that was found, or a file or folder that was left out.
type Entry struct {
	Path string // relative, with slashes; a folder's ends in one
	Size int64  // -1 if not taken
	Skip string // why it was left out

	inside *[]Entry // a folder that was entered
}

// Listing is the result of a walk.
type Listing struct {
	Digest string   // of the rules in force
	Rules  []string // those rules, as "FILE: PATTERN"

	top   []Entry
	count int
}

// Len returns at least the number of entries.
func (l *Listing) Len() int { return l.count }

// All yields the entries in order of path.
func (l *Listing) All() iter.Seq[Entry] {
	return func(yield func(Entry) bool) { flatten(l.top, yield) }
}

func flatten(entries []Entry, yield func(Entry) bool) bool {
	for _, e := range entries {
		if e.inside != nil && !flatten(*e.inside, yield) || e.inside == nil && !yield(e) {
			return false
		}
	}
	return true
}

type walker struct {
	ctx     context.Context
	root    string // absolute, ending in a separator
	sizes   bool
	hidden  []string
	rules   *ruleBook // nil with ignores off
	workers errgroup.Group
	count   atomic.Int64
}

// Walk lists root, reading folders in parallel.
func Walk(ctx context.Context, root string, opts Options) (*Listing, error) {
	resolved, err := resolve(root)
	var contents []fs.DirEntry
	if err == nil {
		contents, err = readDir(resolved)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot walk %s: %w", root, Cause(err))
	}
	const separator = string(filepath.Separator)
	w := &walker{ctx: ctx, root: strings.TrimSuffix(resolved, separator) + separator, sizes: opts.Sizes}
	for _, path := range opts.Hidden {
		path, err := resolve(path)
		if err == nil && strings.HasPrefix(path, w.root) {
			w.hidden = append(w.hidden, filepath.ToSlash(path[len(w.root):]))
		}
	}
	var rules ruleStack
	if opts.Ignores {
		w.rules, rules, err = loadRules(ctx, resolved, opts)
		if err != nil {
			return nil, err
		}
	}

	w.workers.SetLimit(2 * runtime.GOMAXPROCS(0))
	listing := &Listing{top: w.list("", contents, rules)}
	_ = w.workers.Wait() // No worker fails.
	listing.count = int(w.count.Load())
	if w.rules != nil {
		listing.Digest, listing.Rules = w.rules.digest(), w.rules.list()
	}
	return listing, ctx.Err()
}

func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Cause returns an error without the path that a message names already.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// enter lists one folder, whose path ends in a slash.
func (w *walker) enter(path string, rules ruleStack) []Entry {
	if w.ctx.Err() != nil {
		return nil
	}
	contents, err := readDir(w.root + path)
	if err != nil {
		return []Entry{{Path: path, Size: -1, Skip: "unreadable: " + Cause(err).Error()}}
	}
	if w.rules != nil && w.rules.inRepository && has(contents, ".git") && gitDir(w.root+path) != "" {
		return []Entry{{Path: path, Size: -1, Skip: "another git repository"}}
	}
	return w.list(path, contents, rules)
}

func (w *walker) list(folder string, contents []fs.DirEntry, rules ruleStack) []Entry {
	if w.rules != nil && has(contents, ".gitignore") {
		rules = w.rules.descend(rules, w.root, folder)
	}
	holdsRun := has(contents, layout.FileLock)
	entries := make([]Entry, 0, len(contents))
	for _, name := range contents {
		path := folder + name.Name()
		if name.IsDir() {
			path += "/"
		}
		if holdsRun && w.isRunEntry(path) || slices.Contains(w.hidden, strings.TrimSuffix(path, "/")) {
			continue
		}
		entries = append(entries, w.judge(path, name, rules))
	}
	w.count.Add(int64(len(entries)))
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path[len(folder):], b.Path[len(folder):]) })
	return entries
}

// judge says why an entry is left out, or else enters it if it is a folder.
func (w *walker) judge(path string, name fs.DirEntry, rules ruleStack) Entry {
	e := Entry{Path: path, Size: -1}
	if name.Name() == ".git" {
		e.Skip = "built-in: .git"
	} else if w.rules != nil {
		e.Skip = w.rules.reason(rules, path)
	}
	switch {
	case e.Skip != "":
	case name.IsDir():
		inside := new([]Entry)
		e.inside = inside
		visit := func() error { *inside = w.enter(path, rules); return nil }
		// Waiting for a free worker could deadlock, since all may be waiting here.
		if !w.workers.TryGo(visit) {
			_ = visit()
		}
	case name.Type()&fs.ModeSymlink != 0:
		e.Skip = "symbolic link"
	case !name.Type().IsRegular():
		e.Skip = "not a regular file"
	case w.sizes:
		if info, err := name.Info(); err != nil {
			e.Skip = "unreadable: " + Cause(err).Error()
		} else {
			e.Size = info.Size()
		}
	}
	return e
}

func has(contents []fs.DirEntry, name string) bool {
	return slices.ContainsFunc(contents, func(e fs.DirEntry) bool { return e.Name() == name })
}

// isRunEntry reports whether an entry of a run folder is the run's, and not the user's.
func (w *walker) isRunEntry(path string) bool {
	name := filepath.Base(path)
	if name == layout.FileIgnore {
		rules, _ := os.ReadFile(filepath.Join(w.root, path)) // What cannot be read is not ours.
		return bytes.HasPrefix(rules, []byte(layout.IgnoreHeading))
	}
	return name == layout.FileLock || name == layout.DirEarlier ||
		strings.HasPrefix(name, layout.DraftPrefix) || slices.Contains(layout.RunFiles, name)
}

// readDir is os.ReadDir without its sort, since paths sort another way.
func readDir(path string) ([]fs.DirEntry, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|onlyFolder, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.ReadDir(-1)
}

// Open opens a regular file, and returns its size. It does not follow a link or
// wait on a FIFO that has taken the file's place since the walk.
func Open(path string) (*os.File, int64, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|noFollowNoWait, 0)
	if err != nil {
		return nil, 0, Cause(err)
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("not a regular file")
	}
	if err != nil {
		_ = file.Close()
		return nil, 0, Cause(err)
	}
	return file, info.Size(), nil
}
