package otelpack_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelpack"
)

func TestOddFilesNeitherHangNorEndTheWork(t *testing.T) {
	root := testkit.Write(t, t.TempDir(), "caf\xe9\n.txt", "latin", "gone.txt", "x", "swapped.txt", "x", "z.txt", "last")
	testkit.Must(t, os.Symlink(".", filepath.Join(root, "loop")))
	testkit.Must(t, syscall.Mkfifo(filepath.Join(root, ".gitignore"), 0o666))
	// Even root cannot open a folder whose path is too long.
	deep, err := os.OpenRoot(root)
	testkit.Must(t, err)
	defer deep.Close()
	testkit.Must(t, deep.MkdirAll(strings.Repeat(strings.Repeat("d", 250)+"/", 18), 0o777))

	tree, err := otelpack.Walk(t.Context(), root)
	testkit.Must(t, err)
	var reasons []string
	for _, skip := range tree.Skipped {
		reasons = append(reasons, skip.Reason)
	}
	testkit.Equal(t, reasons, []string{"not a regular file", "unreadable: file name too long", "symbolic link"})

	testkit.Must(t, os.Remove(filepath.Join(root, "gone.txt")))
	testkit.Must(t, os.Rename(filepath.Join(root, ".gitignore"), filepath.Join(root, "swapped.txt")))
	var prompt strings.Builder
	packed, err := otelpack.Pack(t.Context(), &prompt, tree)
	testkit.Must(t, err)
	testkit.Equal(t, prompt.String(), "==> \"caf\\xe9\\n.txt\" <==\nlatin\n==> z.txt <==\nlast\n")
	testkit.Equal(t, []string{packed.Files[1].Reason, packed.Files[2].Reason},
		[]string{"unreadable: no such file or directory", "unreadable: not a regular file"})
}

func TestApplyKeepsModesAndStaysInside(t *testing.T) {
	outside := testkit.Write(t, t.TempDir(), "f.txt", "a\n")
	root := testkit.Write(t, t.TempDir(), "run.sh", "a\n", "plain", "a\n")
	testkit.Must(t, os.Chmod(filepath.Join(root, "run.sh"), 0o775))
	testkit.Must(t, os.Chmod(filepath.Join(root, "plain"), 0o640))
	testkit.Must(t, os.Symlink(outside, filepath.Join(root, "link")))
	testkit.Must(t, os.Symlink(filepath.Join(outside, "f.txt"), filepath.Join(root, "f.txt")))

	for _, path := range []string{"link/f.txt", "f.txt", "../" + filepath.Base(outside) + "/f.txt", outside + "/f.txt"} {
		if _, err := otelpack.Apply(t.Context(), root, []byte(change(path, "a", "b"))); err == nil {
			t.Errorf("a change to %s, outside the root, was not refused", path)
		}
	}
	testkit.Equal(t, snapshot(t, outside), map[string]string{"f.txt": "a\n"})

	diff := change("run.sh", "a", "b") + "diff --git a/plain b/plain\nold mode 100644\nnew mode 100755\n"
	_, err := otelpack.Apply(t.Context(), root, []byte(diff))
	testkit.Must(t, err)
	for name, want := range map[string]os.FileMode{"run.sh": 0o775, "plain": 0o750} {
		info, err := os.Stat(filepath.Join(root, name))
		testkit.Must(t, err)
		testkit.Equal(t, info.Mode(), want)
	}
}
