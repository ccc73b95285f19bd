package patch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/otelpack/internal/tree"
)

// maxFile is the largest file that a patch may change.
const maxFile = 256 << 20

// version is a file's state before or after the patch.
type version struct {
	exists  bool
	content string
	mode    fs.FileMode // 0 for a new file's default
}

// plan works the whole patch out in memory before anything is written.
type plan struct {
	root          *os.Root
	before, after map[string]version
}

// Apply applies files to the tree at root, and returns the paths that changed.
// If output is not empty, the results go there instead.
func Apply(ctx context.Context, root, output string, files []File) ([]string, error) {
	source, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	p := &plan{source, map[string]version{}, map[string]version{}}
	for _, file := range files {
		if err := p.add(ctx, file); err != nil {
			return nil, fmt.Errorf("%s: %w", cmp.Or(file.New, file.Old), err)
		}
	}
	target, err := os.OpenRoot(cmp.Or(output, root))
	if err != nil {
		return nil, err
	}
	defer target.Close()
	paths := slices.Sorted(maps.Keys(p.after))
	return paths, commit(ctx, target, paths, p.after)
}

// add works out one file's change, on top of those before it.
func (p *plan) add(ctx context.Context, f File) error {
	oldPath, old, err := p.load(f.Old)
	if err != nil {
		return err
	}
	newPath, present, err := p.load(f.New)
	if err != nil {
		return err
	}
	if oldPath != "" && newPath != "" && !f.prefixed && !f.named {
		if old.exists && strings.HasPrefix(newPath, oldPath) { // as from "diff -u f f.new"
			newPath, present = oldPath, old
		} else if present.exists { // as from "diff -u f.orig f"
			oldPath, old = newPath, present
		}
	}
	if _, patched := p.after[oldPath]; patched && !f.exact {
		// Its lines may be counted in the file as it was, or as it is now.
		for i := range f.Hunks {
			f.Hunks[i].stated = -1
		}
	}
	if f.copies || f.named && f.exact { // git's renames and copies start from the tree as it was.
		old = p.before[oldPath]
	}
	onlyAdds := len(f.Hunks) == 1 && f.Hunks[0].stated <= 0 && len(f.Hunks[0].oldSide()) == 0
	switch {
	case oldPath != "" && !old.exists && (oldPath != newPath || !onlyAdds):
		return fmt.Errorf("there is no file %s to change", oldPath)
	case oldPath != newPath && present.exists:
		return errors.New("the patch creates this file, but it exists")
	}

	content, err := f.rewrite(ctx, old.content)
	if err != nil {
		return err
	}
	if newPath == "" && len(f.Hunks) > 0 && strings.TrimPrefix(content, bom) != "" {
		return fmt.Errorf("hunk 1 is %w: the file to delete has lines that the patch does not remove", ErrStale)
	}
	if oldPath != "" && !f.copies {
		p.after[oldPath] = version{}
	}
	if newPath != "" {
		p.after[newPath] = version{true, content, withExecutable(old.mode, f.mode)}
	}
	return nil
}

// withExecutable takes from git's mode only what git records: whether the file runs.
func withExecutable(mode, stated fs.FileMode) fs.FileMode {
	switch {
	case stated == 0:
		return mode
	case stated&0o100 == 0:
		return mode &^ 0o111
	case mode == 0:
		return 0o755
	}
	return mode | mode&0o444>>2
}

// load returns the clean form of a path, and the file as the patch has left it so far.
func (p *plan) load(name string) (string, version, error) {
	if name == "" {
		return "", version{}, nil
	}
	name = path.Clean(name)
	if !filepath.IsLocal(name) {
		return "", version{}, errors.New("the path is outside the root")
	}
	if strings.Contains("/"+strings.ToLower(filepath.ToSlash(name))+"/", "/.git/") {
		return "", version{}, errors.New("the path is inside .git")
	}
	if current, ok := p.after[name]; ok {
		return name, current, nil
	}
	current, err := p.read(name)
	p.before[name] = current
	return name, current, tree.Cause(err)
}

func (p *plan) read(name string) (version, error) {
	// A linked folder could lead into .git, or give one file two names.
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if info, err := p.root.Lstat(folder); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return version{}, fmt.Errorf("%s is a symbolic link", folder)
		}
	}
	info, err := p.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return version{}, nil
	case err != nil:
		return version{}, err
	case !info.Mode().IsRegular():
		return version{}, errors.New("it is not a regular file")
	case info.Size() > maxFile:
		return version{}, errors.New("it is over the limit of 256 MiB")
	}
	content, err := p.root.ReadFile(name)
	return version{true, string(content), info.Mode().Perm()}, err
}
