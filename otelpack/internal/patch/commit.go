package patch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
)

// swap is one file's change, made ready in side files next to it.
type swap struct {
	name   string
	staged string // the new version; empty if the file is deleted
	backup string // the old version; empty if the file is created
}

// transaction changes files so that all can be taken back.
type transaction struct {
	root      *os.Root
	sideFiles []string
	folders   []string // that it has made
	done      []swap
}

// commit writes every new version beside its file first, where a full disk or a
// locked folder shows. Only then does it rename them into place, so that a file
// is at every instant its old or its new self.
func commit(ctx context.Context, root *os.Root, paths []string, versions map[string]version) error {
	t := &transaction{root: root}
	var writes, deletions []swap
	for _, name := range paths {
		s, err := t.prepare(name, versions[name])
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return t.rollBack(name, err)
		}
		if s.staged != "" {
			writes = append(writes, s)
		} else if s.backup != "" {
			deletions = append(deletions, s)
		}
	}
	// Deletions come last, so that a kill cannot lose a file that is being renamed.
	for _, s := range append(writes, deletions...) {
		if err := t.put(s.staged, s.name); err != nil {
			return t.rollBack(s.name, err)
		}
		t.done = append(t.done, s)
	}
	t.removeSideFiles()
	return nil
}

func (t *transaction) prepare(name string, v version) (s swap, err error) {
	s.name = name
	if info, err := t.root.Lstat(name); err == nil {
		if info.IsDir() {
			return s, errors.New("the patch makes it both a file and a folder")
		}
		s.backup = t.sideName(name)
		if err := t.duplicate(name, s.backup, info.Mode().Perm()); err != nil {
			return s, err
		}
	}
	if v.exists {
		s.staged = t.sideName(name)
		err = t.write(s.staged, v)
	}
	return s, err
}

func (t *transaction) sideName(name string) string {
	side := path.Join(path.Dir(name), ".stagebar-"+rand.Text())
	t.sideFiles = append(t.sideFiles, side)
	return side
}

// duplicate makes a hard link, or a copy on a file system that has none.
func (t *transaction) duplicate(from, to string, mode fs.FileMode) error {
	if t.root.Link(from, to) == nil {
		return nil
	}
	content, err := t.root.ReadFile(from)
	if err != nil {
		return err
	}
	return t.write(to, version{true, string(content), mode})
}

func (t *transaction) makeFolder(name string) error {
	if _, err := t.root.Stat(name); !errors.Is(err, fs.ErrNotExist) || name == "." {
		return err
	}
	if err := t.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	if err := t.root.Mkdir(name, 0o777); err != nil {
		return err
	}
	t.folders = append(t.folders, name)
	return nil
}

func (t *transaction) write(name string, v version) error {
	if err := t.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	file, err := t.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, cmp.Or(v.mode, 0o666))
	if err != nil {
		return err
	}
	_, err = file.WriteString(v.content)
	if err == nil && v.mode != 0 {
		err = file.Chmod(v.mode) // The umask must not change a mode that is kept.
	}
	return errors.Join(err, file.Close())
}

// put moves a side file, or nothing, into the place of name in one step.
func (t *transaction) put(side, name string) error {
	if side == "" {
		return t.root.Remove(name)
	}
	return t.root.Rename(side, name)
}

func (t *transaction) removeSideFiles() {
	for _, name := range t.sideFiles {
		_ = t.root.Remove(name) // Those that were put in place are gone already.
	}
}

func (t *transaction) rollBack(name string, cause error) error {
	var failed error
	for _, s := range slices.Backward(t.done) {
		failed = errors.Join(failed, t.put(s.backup, s.name))
	}
	if failed == nil { // Otherwise a backup is the only copy of its file.
		t.removeSideFiles()
	}
	for _, folder := range slices.Backward(t.folders) {
		failed = errors.Join(failed, t.root.Remove(folder))
	}
	return fmt.Errorf("%s: %w", name, errors.Join(cause, failed))
}
