//go:build linux || darwin

package replica

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	os.Exit(m.Run())
}

// sh runs a script in dir, and returns what it printed.
func sh(t testing.TB, dir, script string) string {
	t.Helper()
	const prelude = `git() { command git -c user.name=t -c user.email=t@example.invalid -c protocol.file.allow=always \
		-c gc.auto=0 -c maintenance.auto=false "$@"; }
		repo() { git init -q "$1"; echo one > "$1/a"; git -C "$1" add .; git -C "$1" commit -qm one; }
	`
	cmd := exec.Command("sh", "-ec", prelude+script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// state has every name, mode, time and content below dir.
func state(t *testing.T, dir string) string {
	var all strings.Builder
	testkit.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		testkit.Must(t, err)
		info, err := entry.Info()
		if testkit.Must(t, err); entry.Type().IsRegular() {
			all.WriteString(testkit.Read(t, path))
		}
		fmt.Fprintln(&all, strings.TrimPrefix(path, dir), info.Mode(), info.ModTime())
		return nil
	}))
	return all.String()
}

func copyOf(t testing.TB, dir string) *Copy {
	t.Helper()
	source, err := Find(t.Context(), dir)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, source.Close()) })
	copied, err := source.Copy(t.Context())
	testkit.Must(t, err)
	return copied
}

func TestACopyHasAllFilesAndGitKnowsThem(t *testing.T) {
	root := resolved(t.TempDir())
	sh(t, root, `repo shop; cd shop; mkdir -p src/built src/empty; echo built > .gitignore; echo b > src/b; echo c > src/c
		chmod +x src/b; touch -t 202001010000 a src/b src/c .gitignore; git add .; git commit -qm two
		echo edited > a; echo staged > d; touch -t 202001010000 d; git add d; echo new > src/new; echo x > src/built/x
		chmod 555 src/built; mkfifo pipe`)
	t.Cleanup(func() { sh(t, root, "chmod 755 shop/src/built") })
	dir := filepath.Join(root, "shop", "src")
	copied := copyOf(t, dir)
	testkit.Equal(t, state(t, copied.Dir), state(t, dir))
	// diff-files trusts the index, and lists each file that git would have to read again.
	testkit.Equal(t, sh(t, copied.Top, "git diff-files --name-only"), "a\n")
	const status = "git status --short --ignored"
	testkit.Equal(t, sh(t, copied.Dir, status), sh(t, dir, status))
	testkit.Must(t, copied.Remove())
	_, err := os.Stat(copied.Top)
	testkit.ErrorIs(t, err, fs.ErrNotExist)
}

func TestWorkInACopyLeavesTheOriginalAlone(t *testing.T) {
	const submodule = "repo lib; repo shop; git -C shop submodule -q add ../lib; git -C shop commit -qm lib; "
	for name, c := range map[string]struct{ setUp, dir, more string }{
		"a repository":         {"repo shop", "shop", ""},
		"a path with quotes":   {`repo "my 'shop'"`, "my 'shop'", ""},
		"a worktree":           {"repo shop; git -C shop worktree add -q ../w", "w", "git worktree repair"},
		"a worktree within":    {"repo shop; git -C shop worktree add -q w", "shop/w", ""},
		"around a worktree":    {"repo shop; git -C shop worktree add -q w", "shop", "cd w; echo x > a; git commit -qam x"},
		"beside a worktree":    {"repo shop; git -C shop worktree add -q ../w", "shop", "git worktree remove w || :"},
		"in a bare repository": {"repo s; git clone -q --bare s b; git -C b worktree add -q w", "b/w", ""},
		"a submodule":          {submodule, "shop/lib", "cd ..; git commit -qam lib"},
		"a worktree's submodule": {
			submodule + "cd shop; git worktree add -q ../w; git -C ../w submodule -q update --init", "w/lib", "",
		},
		"a separate git folder": {
			"repo shop; git init -q --separate-git-dir=g shop; git -C shop config core.worktree $PWD/shop", "shop", "",
		},
		"a linked git folder": {"repo shop; mv shop/.git g; ln -s $PWD/g shop/.git", "shop", ""},
		"by way of a link":    {"repo shop; ln -s shop link", "link", "echo x > ../link/a"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := resolved(t.TempDir())
			sh(t, root, c.setUp)
			was := state(t, root)
			copied := copyOf(t, filepath.Join(root, c.dir))
			testkit.Equal(t, sh(t, copied.Dir, "git rev-parse --show-toplevel; git diff-files --name-only"), copied.Dir+"\n")
			sh(t, copied.Dir, "echo two > a; git commit -qam two; git branch b")
			testkit.Equal(t, sh(t, copied.Dir, "git log --format=%s"), "two\none\n")
			sh(t, copied.Dir, c.more)
			testkit.Must(t, copied.Remove())
			testkit.Equal(t, state(t, root), was)
		})
	}
}

func TestLinksLeadWhereTheyDidButNeverBack(t *testing.T) {
	root := resolved(t.TempDir())
	sh(t, root, `repo shop; mkdir lib; echo lib > lib/f; cd shop; ln -s a near; ln -s ../lib out; ln -s nothing broken
		git add .; git commit -qm links; ln -s $PWD/a whole; ln -s ../shop/a around; ln -s $PWD/../lib/f far`)
	was := state(t, root)
	copied := copyOf(t, filepath.Join(root, "shop"))
	testkit.Equal(t, copied.LinksOut, []string{"far", "out"})
	testkit.Equal(t, sh(t, copied.Dir, "git diff --name-only; cat out/f far ../lib/f"), "lib\nlib\nlib\n")
	testkit.Equal(t, sh(t, copied.Dir, "for f in near whole around; do echo $f >> $f; done; cat a"),
		"one\nnear\nwhole\naround\n")
	testkit.Must(t, copied.Remove())
	testkit.Equal(t, state(t, root), was)
}

func TestWhatAToolGeneratedLeadsToTheCopy(t *testing.T) {
	top := resolved(t.TempDir())
	sh(t, top, `git init -q; mkdir -p .venv/bin .venv/lib/site-packages build/sub; touch .venv/pyvenv.cfg
		for f in .venv/bin/pytest .venv/lib/site-packages/shop.pth build/CMakeCache.txt build/sub/build.make notes.txt; do
			echo "$PWD/src" > $f
		done
		chmod 555 .venv/bin/pytest; printf "\0$PWD/src" > .venv/bin/binary`)
	before := state(t, top)
	c := copyOf(t, top)
	mapped := sh(t, c.Top, `test -x .venv/bin/pytest && grep -rlF "$PWD/src" . | LC_ALL=C sort`)
	testkit.Equal(t, strings.Fields(mapped), []string{
		"./.venv/bin/pytest", "./.venv/lib/site-packages/shop.pth", "./build/CMakeCache.txt", "./build/sub/build.make",
	})
	testkit.Equal(t, state(t, top), before)
}

func TestWhatIsLeftOutAndWhatIsRefused(t *testing.T) {
	root := resolved(t.TempDir())
	_, err := Find(t.Context(), root)
	testkit.ErrorIs(t, err, ErrNoRepository)

	sh(t, root, "repo .; mkdir tmp out")
	t.Setenv("TMPDIR", filepath.Join(root, "tmp"))
	source, err := Find(t.Context(), root)
	testkit.Must(t, err)
	source.LeaveOut(filepath.Join(root, "out"), root)
	copied, err := source.Copy(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, sh(t, copied.Dir, "ls . tmp"), ".:\na\ntmp\n\ntmp:\n")

	stopped, stop := context.WithCancel(t.Context())
	stop()
	_, err = source.Copy(stopped)
	testkit.ErrorIs(t, err, context.Canceled)
	testkit.Has(t, fmt.Sprint((&inventory{onDisk: 1 << 60}).checkRoom(source.scratch)), "needs 1.2 EB of disk", "TMPDIR")
	testkit.Must(t, source.Close())
	testkit.Equal(t, sh(t, root, "ls tmp"), "")
}

// BenchmarkCopy copies 30,000 files in turns with cp -a. Tracked files cost more, as git reads each once.
func BenchmarkCopy(b *testing.B) {
	root := resolved(b.TempDir())
	sh(b, root, "repo shop")
	dir := filepath.Join(root, "shop")
	for i := range 30_000 {
		testkit.Write(b, dir, fmt.Sprintf("fat/p%d/m%d.js", i/100, i), strings.Repeat(fmt.Sprintf("v = %d;\n", i), 60))
	}
	for _, c := range [][2]string{{"untracked", ""}, {"tracked", "git add .; git commit -qm fat; git gc -q"}} {
		sh(b, dir, c[1])
		b.Run(c[0], func(b *testing.B) {
			source, err := Find(b.Context(), dir)
			testkit.Must(b, err)
			defer source.Close()
			var took [2]time.Duration
			for round := 0; b.Loop(); round++ {
				// Nothing is removed meanwhile, so that neither pays for what the other left.
				for _, who := range []int{round % 2, 1 - round%2} {
					flush(root)
					began := time.Now()
					if who == 0 {
						_, err = source.Copy(b.Context())
					} else {
						err = exec.Command("cp", "-a", dir, filepath.Join(root, fmt.Sprint(c[0], round))).Run()
					}
					took[who] += time.Since(began)
					testkit.Must(b, err)
				}
			}
			b.ReportMetric(took[0].Seconds()/float64(b.N), "s/copy")
			b.ReportMetric(took[0].Seconds()/took[1].Seconds(), "x-cp")
		})
	}
}

func TestACopyThatWouldImportTheOriginalIsRefused(t *testing.T) {
	for _, c := range []struct {
		name, variable, env, file, text, pythonPath string
		isRefused                                   bool
	}{
		{"a path", "VIRTUAL_ENV", "env", "shop.pth", "ROOT/shop/src\n", "", true},
		{"a finder", "CONDA_PREFIX", "env", "__editable___shop_finder.py", "MAPPING = {'a': 'ROOT/shop/a'}", "", true},
		{"conda's in the repository", "CONDA_PREFIX", "shop/env", "shop.pth", "ROOT/shop\n", "", true},
		{"with PYTHONPATH", "VIRTUAL_ENV", "env", "shop.pth", "ROOT/shop/src\n", "ROOT/shop/src", false},
		{"another project", "VIRTUAL_ENV", "env", "shop.pth", "ROOT/shopping/src\n", "", false},
		{"one that is copied", "VIRTUAL_ENV", "shop/env", "shop.pth", "ROOT/shop/src\n", "", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			root := resolved(t.TempDir())
			env := filepath.Join(root, c.env)
			packages := filepath.Join(env, "lib", "python3.13", "site-packages")
			sh(t, root, "repo shop")
			testkit.Must(t, os.MkdirAll(packages, 0o700))
			text := strings.ReplaceAll(c.text, "ROOT", root)
			testkit.Must(t, os.WriteFile(filepath.Join(packages, c.file), []byte(text), 0o600))
			if c.variable == "VIRTUAL_ENV" {
				sh(t, env, "touch pyvenv.cfg")
			}
			t.Setenv("VIRTUAL_ENV", "")
			t.Setenv(c.variable, env)
			t.Setenv("PYTHONPATH", strings.ReplaceAll(c.pythonPath, "ROOT", root))
			source, err := Find(t.Context(), filepath.Join(root, "shop"))
			testkit.Must(t, err)
			_, err = source.Copy(t.Context())
			if c.isRefused {
				testkit.Has(t, fmt.Sprint(err), "editable install", "PYTHONPATH", "--in-place")
			} else {
				testkit.Must(t, err)
			}
			testkit.Must(t, source.Close())
		})
	}
}
