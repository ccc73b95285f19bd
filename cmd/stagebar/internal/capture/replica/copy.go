package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/rewrite"
)

// Copy is one fresh copy of a repository.
type Copy struct {
	// Top is the top of its working tree, and Dir the working folder in it.
	Top, Dir string
	// Files and Bytes are its size.
	Files, Bytes int64
	// LinksOut are the links, from Top, through which a write would reach something that was not copied.
	LinksOut []string
	// OnOtherDisk says that it is not on the repository's file system.
	OnOtherDisk bool

	base        string
	roots       []string // the folders that were copied: the working tree, and git's folders outside it
	paths       rewrite.Paths
	cannotClone atomic.Bool
}

// Copy makes a copy at a new path. What an agent keeps elsewhere under a project's path, such
// as a snapshot, is then not carried from one pass to the next.
func (s *Source) Copy(ctx context.Context) (*Copy, error) {
	c, err := s.copy(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot copy the repository %s: %w", s.Top, err)
	}
	return c, nil
}

func (s *Source) copy(ctx context.Context) (*Copy, error) {
	if s.scratch == "" {
		if err := s.makeScratch(); err != nil {
			return nil, err
		}
	}
	all, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	if err := all.checkRoom(s.scratch); err != nil {
		return nil, err
	}
	s.made++
	c := &Copy{
		base: filepath.Join(s.scratch, fmt.Sprintf("%03d", s.made)), roots: all.roots,
		Files: all.files, Bytes: all.bytes, OnOtherDisk: !sameFileSystem(s.scratch, s.Top),
	}
	c.Top = c.place(s.Top)
	c.Dir = filepath.Join(c.Top, s.Below)
	moves := map[string]string{}
	for _, root := range c.roots {
		moves[root] = c.place(root)
	}
	for _, top := range s.Spellings {
		moves[top] = c.Top
	}
	c.paths = rewrite.NewPaths(moves)
	if err := c.fill(ctx, all); err != nil {
		return nil, errors.Join(err, c.Remove())
	}
	return c, nil
}

func (c *Copy) fill(ctx context.Context, all *inventory) error {
	if err := c.surround(); err != nil {
		return err
	}
	if err := c.copyFolders(ctx, all.folders); err != nil {
		return err
	}
	if err := cmp.Or(c.mendGit(all), c.mendGenerated(all.folders), c.checkEditable()); err != nil {
		return err
	}
	// The times and modes of folders come last, as each new entry changes the one and needs the other.
	for _, f := range slices.Backward(all.folders) {
		if err := setModeAndTime(c.place(f.path), f.info); err != nil {
			return err
		}
	}
	for _, tree := range all.trees {
		refreshIndex(ctx, c.place(tree))
	}
	slices.Sort(c.LinksOut)
	return ctx.Err()
}

// place returns where a path lies in the copy. Down to a copied folder the names are made plain,
// so that its path can be put into any command or JSON string without quoting.
func (c *Copy) place(path string) string {
	root := cmp.Or(c.rootOf(path), path)
	return filepath.Join(c.base, rewrite.PlainPath(root), path[len(root):])
}

// rootOf returns the copied folder that holds path, or nothing.
func (c *Copy) rootOf(path string) string {
	if at := slices.IndexFunc(c.roots, func(root string) bool { return holds(root, path) }); at >= 0 {
		return c.roots[at]
	}
	return ""
}

// Map returns a command, an argument or a variable, with the repository's paths turned into the copy's.
func (c *Copy) Map(text string) string { return rewrite.Text(text, c.paths.Find) }

// surround makes the folders above the copied ones, with a link for each other thing in them.
func (c *Copy) surround() error {
	above := map[string]bool{}
	for _, root := range c.roots {
		if err := os.MkdirAll(c.place(root), 0o700); err != nil {
			return err
		}
		for dir := root; dir != filepath.Dir(dir); {
			dir = filepath.Dir(dir)
			above[dir] = true
		}
	}
	for dir := range above {
		entries, _ := os.ReadDir(dir) // What we cannot list gets no links.
		for _, entry := range entries {
			target := filepath.Join(dir, entry.Name())
			if entry.Type() == fs.ModeSymlink {
				target = resolved(target)
			}
			if above[target] || c.rootOf(target) != "" {
				target = c.place(target)
			}
			// It fails where the name is taken by the copy itself, and on Windows without the privilege.
			_ = os.Symlink(target, filepath.Join(c.place(dir), entry.Name()))
		}
	}
	return nil
}

// linkTarget returns what the copy of a link is to say, and whether it leads out of the copy.
// Its text stays unless that would lead back to the original, since git may track it.
func (c *Copy) linkTarget(link, text string) (target string, leadsOut bool) {
	named := text
	if !filepath.IsAbs(text) {
		named = filepath.Join(filepath.Dir(link), text)
	}
	actual := resolved(named)
	switch {
	case c.rootOf(actual) == "":
		return text, true
	case filepath.IsAbs(text) || c.rootOf(named) == "":
		return c.place(actual), false
	}
	return text, false
}

// WatchLinks returns a function that names the links out of the copy whose targets have changed since. Of
// a folder, it sees only that an entry came or went.
func (c *Copy) WatchLinks() (changed func() []string) {
	state := func(link string) string {
		info, err := os.Stat(filepath.Join(c.Top, link))
		if err != nil {
			return ""
		}
		return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	}
	before := map[string]string{}
	for _, link := range c.LinksOut {
		before[link] = state(link)
	}
	return func() []string {
		return slices.DeleteFunc(slices.Clone(c.LinksOut), func(link string) bool { return state(link) == before[link] })
	}
}

// A copy of fewer files and bytes than these is written out too soon to matter.
const manyFiles, manyBytes = 1000, 16 << 20

// Settle waits until a large copy is on the disk, which would otherwise be busy with it during the pass.
func (c *Copy) Settle() {
	if c.Files >= manyFiles || c.Bytes >= manyBytes {
		flush(c.base)
	}
}

// Remove deletes the copy. It follows no link.
func (c *Copy) Remove() error { return remove(c.base) }

func remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	// Some tools leave folders that are read-only, as Go does in its module cache.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what is still in the way.
		}
		return nil
	})
	return os.RemoveAll(dir)
}

func (c *Copy) fromTop(path string) string {
	return filepath.ToSlash(strings.TrimPrefix(path, c.Top+string(filepath.Separator)))
}
