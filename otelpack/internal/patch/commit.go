package patch

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
)

// transaction changes files so that each step can be taken back.
type transaction struct {
	root    *os.Root
	undo    []func() error
	backups []string
}

// commit writes every new version beside its file first, where a full disk or a
// locked folder shows, and only then moves them into place.
func commit(root *os.Root, paths []string, versions map[string]version) error {
	t := &transaction{root: root}
	staged := make([]string, len(paths))
	for i, name := range paths {
		if v := versions[name]; v.exists {
			staged[i] = sideName(name)
			if err := t.write(staged[i], v); err != nil {
				return t.rollBack(name, err)
			}
		}
	}
	for i, name := range paths {
		if err := t.replace(name, staged[i]); err != nil {
			return t.rollBack(name, err)
		}
	}
	for _, backup := range t.backups {
		_ = root.Remove(backup) // The patch is applied whether or not this works.
	}
	return nil
}

func sideName(name string) string { return path.Join(path.Dir(name), ".stagebar-"+rand.Text()) }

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
	t.undo = append(t.undo, func() error { return t.root.Remove(name) })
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
	t.undo = append(t.undo, func() error { return t.root.Remove(name) })
	if _, err = file.WriteString(v.content); err == nil && v.mode != 0 {
		err = file.Chmod(v.mode) // The umask must not change a mode that is kept.
	}
	return errors.Join(err, file.Close())
}

// replace puts the staged file, or nothing, in the place of name.
func (t *transaction) replace(name, staged string) error {
	if info, err := t.root.Lstat(name); err == nil {
		if info.IsDir() {
			return errors.New("the patch makes it both a file and a folder")
		}
		backup := sideName(name)
		if err := t.rename(name, backup); err != nil {
			return err
		}
		t.backups = append(t.backups, backup)
	}
	if staged == "" {
		return nil
	}
	return t.rename(staged, name)
}

func (t *transaction) rename(from, to string) error {
	err := t.root.Rename(from, to)
	if err == nil {
		t.undo = append(t.undo, func() error { return t.root.Rename(to, from) })
	}
	return err
}

func (t *transaction) rollBack(name string, cause error) error {
	for _, undo := range slices.Backward(t.undo) {
		cause = errors.Join(cause, undo())
	}
	return fmt.Errorf("%s: %w", name, cause)
}
