package replica

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNoRepository says that there is nothing to copy.
var ErrNoRepository = errors.New("this folder is in no git repository")

// Source is a repository of which copies are made. It must be closed.
type Source struct {
	// Top is the top of its working tree, with links resolved. For a submodule it is the superproject's.
	Top string
	// Spellings has Top, and the shell's path for it if that goes through a link.
	Spellings []string
	// Below is the working folder, from Top.
	Below string

	leftOut []string
	scratch string // holds the copies, once there has been one
	made    int
}

// Find returns the repository around dir.
func Find(ctx context.Context, dir string) (*Source, error) {
	spelled, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	dir = resolved(spelled)
	s := &Source{Top: topAround(dir)}
	if s.Top == "" {
		return nil, ErrNoRepository
	}
	for {
		// Without git, a submodule is copied by itself, with its git folder.
		outer, _ := git(ctx, s.Top, "rev-parse", "--show-superproject-working-tree").Output()
		top := filepath.FromSlash(string(bytes.TrimRight(outer, "\r\n")))
		if top == "" || top == s.Top || !holds(top, s.Top) {
			break
		}
		s.Top = top
	}
	s.Below, _ = filepath.Rel(s.Top, dir) // Top holds it.
	s.Spellings = []string{s.Top}
	for ; spelled != filepath.Dir(spelled); spelled = filepath.Dir(spelled) {
		if spelled != s.Top && resolved(spelled) == s.Top {
			s.Spellings = append(s.Spellings, spelled)
		}
	}
	return s, nil
}

// LeaveOut keeps files or folders out of the copies, unless the working folder lies in one.
func (s *Source) LeaveOut(paths ...string) {
	for _, path := range paths {
		if path, err := filepath.Abs(path); err == nil && !holds(resolved(path), filepath.Join(s.Top, s.Below)) {
			s.leftOut = append(s.leftOut, resolved(path))
		}
	}
}

// WayUp returns the path from a subfolder to the top of its working tree, such as "../..", or else nothing.
func WayUp(dir string) string {
	dir, _ = filepath.Abs(dir) // Without a working folder there is no top.
	dir = resolved(dir)
	if up, err := filepath.Rel(dir, topAround(dir)); err == nil && up != "." {
		return up
	}
	return ""
}

func topAround(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(gitFolderOf(dir), "HEAD")); err == nil {
			return dir
		}
	}
	return ""
}

// makeScratch prefers the repository's own file system. Only there can a copy share its
// blocks, and another, such as a /tmp in memory, would have another speed.
func (s *Source) makeScratch() (err error) {
	places := []string{os.TempDir()}
	if cache, err := os.UserCacheDir(); err == nil && os.Getenv("TMPDIR") == "" {
		places = append(places, "/var/tmp", cache)
	}
	places = slices.DeleteFunc(places, func(place string) bool { return !sameFileSystem(place, s.Top) })
	for _, place := range append(places, os.TempDir()) {
		if s.scratch, err = os.MkdirTemp(resolved(place), "stagebar-copy-"); err == nil {
			s.leftOut = append(s.leftOut, s.scratch)
			return nil
		}
	}
	return fmt.Errorf("cannot make a folder for it: %w", err)
}

// Close removes every copy that is left.
func (s *Source) Close() error {
	if s.scratch == "" {
		return nil
	}
	return remove(s.scratch)
}

// resolved follows the links in as much of an absolute path as exists.
func resolved(path string) string {
	if actual, err := filepath.EvalSymlinks(path); err == nil {
		return actual
	}
	if path = filepath.Clean(path); path == filepath.Dir(path) {
		return path
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

// holds reports whether path is folder, or lies in it. Both must be clean.
func holds(folder, path string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == filepath.Separator)
}
