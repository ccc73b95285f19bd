// Package worktree looks for the usual reason that git or a search is slow: a large
// folder that nothing ignores. A working directory goes in, and the largest such
// folders come out. Nothing in the tree is opened or changed.
package worktree

import (
	"bufio"
	"cmp"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
)

const (
	// A folder with fewer files slows nothing down.
	largeFrom   = 1000
	mostFolders = 3
)

// Folder is a folder that is neither tracked nor ignored.
type Folder struct {
	Path  string // from the top of the repository, with a slash at its end
	Files int64
}

// LargeFolders returns the largest folders, in order. In a repository they are those
// that git would add; elsewhere any folder directly in dir counts. If ctx ends first,
// the counts are of the files seen until then.
func LargeFolders(ctx context.Context, dir string) []Folder {
	files, err := countUntracked(ctx, dir)
	if err != nil && len(files) == 0 {
		files = countAll(ctx, dir)
	}
	var large []Folder
	for path, count := range files {
		if count >= largeFrom {
			large = append(large, Folder{path, count})
		}
	}
	slices.SortFunc(large, func(a, b Folder) int {
		return cmp.Or(cmp.Compare(b.Files, a.Files), cmp.Compare(a.Path, b.Path))
	})
	return large[:min(len(large), mostFolders)]
}

// countUntracked gives each file to the outermost folder in which git tracks nothing,
// since that is the one to ignore: web/node_modules/, and neither web/ nor a package in it.
func countUntracked(ctx context.Context, dir string) (map[string]int64, error) {
	files := map[string]int64{}
	err := listUntracked(ctx, dir, func(path string) { files[path] = 0 }, "--directory")
	if err != nil {
		return nil, err
	}
	return files, listUntracked(ctx, dir, func(path string) {
		for i, c := range path {
			if c != '/' {
				continue
			}
			if count, outermost := files[path[:i+1]]; outermost {
				files[path[:i+1]] = count + 1
				return
			}
		}
	})
}

// listUntracked asks git itself, as only git knows what is tracked and every rule in force.
func listUntracked(ctx context.Context, dir string, visit func(path string), flags ...string) error {
	// A repository can name a program of its own as the monitor, which is not ours to run.
	args := []string{"-c", "core.fsmonitor=false", "ls-files", "-z", "--others", "--exclude-standard", "--full-name"}
	git := exec.CommandContext(ctx, "git", slices.Concat(args, flags, []string{"--", ":/"})...)
	git.Dir = dir
	// Someone who traces the agent's git should not find ours there.
	git.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "GIT_TRACE") })
	out, err := git.StdoutPipe()
	if err != nil {
		return err
	}
	if err := git.Start(); err != nil {
		return err
	}
	for paths := bufio.NewReader(out); ; {
		path, err := paths.ReadString(0)
		if err != nil {
			return git.Wait()
		}
		visit(strings.TrimSuffix(path, "\x00"))
	}
}

func countAll(ctx context.Context, dir string) map[string]int64 {
	files := map[string]int64{}
	// A folder that cannot be read is passed over, and the only error is that time is up.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		top, _, below := strings.Cut(path, "/")
		if err == nil && below && !entry.IsDir() && top != ".git" {
			files[top+"/"]++
		}
		return ctx.Err()
	})
	return files
}
