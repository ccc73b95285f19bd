package worktree

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

func TestOnlyLargeFoldersThatGitWouldAddAreNamed(t *testing.T) {
	testkit.Isolate()
	dir := testkit.Write(t, t.TempDir(), ".gitignore", "built/\n", "web/app.js", "", "small/a", "")
	for folder, count := range map[string]int{
		"web/node_modules": largeFrom + 1, "built": largeFrom + 3, "src": largeFrom,
	} {
		for i := range count {
			testkit.Write(t, dir, fmt.Sprintf("%s/p%d/f%d", folder, i%3, i), "")
		}
	}
	testkit.Equal(t, LargeFolders(t.Context(), dir),
		[]Folder{{"built/", largeFrom + 3}, {"web/", largeFrom + 2}, {"src/", largeFrom}})

	for _, args := range [][]string{{"init", "-q"}, {"add", "src", "web/app.js"}} {
		testkit.Must(t, exec.Command("git", append([]string{"-C", dir}, args...)...).Run())
	}
	for _, from := range []string{dir, filepath.Join(dir, "src")} {
		testkit.Equal(t, LargeFolders(t.Context(), from), []Folder{{"web/node_modules/", largeFrom + 1}})
	}
}
