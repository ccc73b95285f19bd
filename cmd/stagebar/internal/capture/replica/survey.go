package replica

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"
)

// inventory is all that is to be copied. It is taken anew for each copy, since the user may commit meanwhile.
type inventory struct {
	roots   []string
	folders []folder // each before those in it
	// trees are the working trees among them, and gitFolders git's own.
	trees, gitFolders []string

	files, bytes int64
	onDisk       int64  // the bytes, in whole blocks
	aFile        string // any that is not empty
}

type folder struct {
	path    string
	info    fs.FileInfo
	entries []fs.FileInfo // its files and links
}

// block is what a small file or a folder takes on most file systems.
const block = 4096

func (s *Source) survey(ctx context.Context) (*inventory, error) {
	all := &inventory{}
	add := func(root string) error {
		info, err := os.Stat(root)
		if err != nil || slices.ContainsFunc(all.roots, func(known string) bool { return holds(known, root) }) {
			return nil // A worktree may have outlived its repository.
		}
		// A worktree may lie within a bare repository, which then stands for both.
		leftOut := slices.Concat(s.leftOut, all.roots)
		all.roots = append(slices.DeleteFunc(all.roots, func(known string) bool { return holds(root, known) }), root)
		return all.walk(ctx, root, info, leftOut)
	}
	if err := add(s.Top); err != nil {
		return nil, err
	}
	// A worktree's git folder lies elsewhere, and the agent's commits must not land there.
	for i := 0; i < len(all.trees); i++ {
		own := gitFolderOf(all.trees[i])
		for _, dir := range []string{commonFolderOf(own), own} {
			if _, err := os.Stat(filepath.Join(dir, "HEAD")); err != nil {
				continue
			}
			if err := add(dir); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func (all *inventory) walk(ctx context.Context, dir string, info fs.FileInfo, leftOut []string) error {
	entries, err := list(dir)
	if err != nil || ctx.Err() != nil {
		return errors.Join(unlessGone(err), ctx.Err())
	}
	f, names := folder{path: dir, info: info}, map[string]bool{}
	var below []fs.FileInfo
	for _, entry := range entries {
		names[entry.Name()] = true
		switch {
		case slices.Contains(leftOut, dir+string(filepath.Separator)+entry.Name()):
		case entry.IsDir():
			below = append(below, entry)
		case entry.Mode().IsRegular(), entry.Mode().Type() == fs.ModeSymlink: // A socket or a pipe is a process's.
			f.entries = append(f.entries, entry)
			all.files, all.bytes = all.files+1, all.bytes+entry.Size()
			all.onDisk += (entry.Size() + block - 1) / block * block
			if all.aFile == "" && entry.Mode().IsRegular() && entry.Size() > 0 {
				all.aFile = filepath.Join(dir, entry.Name())
			}
		}
	}
	all.folders, all.onDisk = append(all.folders, f), all.onDisk+block
	if names[".git"] {
		all.trees = append(all.trees, dir)
	}
	if names["HEAD"] && (names["objects"] || names["commondir"]) {
		all.gitFolders = append(all.gitFolders, dir)
	}
	for _, entry := range below {
		if err := all.walk(ctx, filepath.Join(dir, entry.Name()), entry, leftOut); err != nil {
			return err
		}
	}
	return nil
}

func list(dir string) ([]fs.FileInfo, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdir(-1)
}

// unlessGone passes over a file that was deleted while we looked, as an editor's or git's own may be.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// room is what a file system has left.
type room struct{ bytes, files int64 }

// headroom is left for what the agent writes.
const headroom = 16 << 20

// checkRoom refuses a copy that would fill the disk.
func (all *inventory) checkRoom(scratch string) error {
	free, known := roomIn(scratch)
	if !known {
		return nil
	}
	need := room{all.onDisk + headroom, all.files + int64(len(all.folders))}
	if probe := filepath.Join(scratch, "probe"); need.bytes > free.bytes && clone(all.aFile, probe) == nil {
		_ = os.Remove(probe) // It goes with the folder at the latest.
		need.bytes = need.files*block + headroom
	}
	const advice = "free some, set TMPDIR to a folder that has more, or use --in-place"
	switch place := filepath.Dir(scratch); {
	case need.bytes > free.bytes:
		return fmt.Errorf("it needs %s of disk, and %s has %s: %s",
			humanize.Bytes(uint64(need.bytes)), place, humanize.Bytes(uint64(free.bytes)), advice)
	case need.files > free.files:
		return fmt.Errorf("it needs room for %d files, and %s has room for %d: %s", need.files, place, free.files, advice)
	}
	return nil
}
