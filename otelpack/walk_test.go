package otelpack_test

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelpack"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	goleak.VerifyTestMain(m)
}

func wantError(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got the error %v, want %v", got, want)
	}
}

func git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	options := []string{"-C", dir, "-c", "user.name=t", "-c", "user.email=t@example.com"}
	out, err := exec.Command("git", append(options, args...)...).Output()
	if err != nil {
		t.Fatal("git", args, err)
	}
	return string(out)
}

func newRepo(t testing.TB, pairs ...string) string {
	dir := t.TempDir()
	git(t, dir, "init", "-q", "--template=")
	return testkit.Write(t, dir, pairs...)
}

func walk(t testing.TB, root string, opts ...otelpack.WalkOption) (paths []string, skipped map[string]string) {
	t.Helper()
	tree, err := otelpack.Walk(t.Context(), root, opts...)
	testkit.Must(t, err)
	skipped = map[string]string{}
	for _, skip := range tree.Skipped {
		skipped[skip.Path] = skip.Reason
	}
	for _, file := range tree.Files {
		paths = append(paths, file.Path)
	}
	return paths, skipped
}

func sameAsGit(t *testing.T, root string) {
	t.Helper()
	var want []string
	for path := range strings.SplitSeq(git(t, root, "ls-files", "-zco", "--exclude-standard"), "\x00") {
		if path != "" && !strings.HasSuffix(path, "/") {
			want = append(want, path)
		}
	}
	got, _ := walk(t, root)
	testkit.Equal(t, got, want)
}

func TestIgnoreCasesAgreeWithGit(t *testing.T) {
	t.Parallel()
	var cases []struct {
		Name  string
		Rules map[string]string
		Files []string
	}
	testkit.Must(t, json.Unmarshal([]byte(testkit.Read(t, "testdata", "ignore.json")), &cases))
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			root := newRepo(t)
			for path, rules := range c.Rules {
				testkit.Write(t, root, path, rules)
			}
			for _, path := range c.Files {
				testkit.Write(t, root, path, "x")
			}
			sameAsGit(t, root)
		})
	}
}

func TestRandomReposAgreeWithGit(t *testing.T) {
	t.Parallel()
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 3))
		pick := func(from ...string) string { return from[r.IntN(len(from))] }
		folder := func() (path string) {
			for range r.IntN(4) {
				path += pick("a/", "b/", "a.b/", ".c/", "a-b/")
			}
			return path
		}
		rules := func() (text string) {
			for range 1 + r.IntN(4) {
				text += pick("", "", "!") + pick("", "", "/", "**/", "a/", "*/") +
					pick("*.log", "x*", "a", "b", "*", "?.go", "[xy].*", "**") + pick("", "", "/") + "\n"
			}
			return text
		}
		root := newRepo(t, ".git/info/exclude", rules(), ".git/global", rules(), "a/x.go", "")
		git(t, root, "config", "core.excludesFile", filepath.Join(root, ".git", "global"))
		for range 30 {
			testkit.Write(t, root, folder()+pick("x.log", "y.go", "x.go", ".hidden", "z"), "")
		}
		for range 4 {
			testkit.Write(t, root, folder()+".gitignore", rules())
		}
		sameAsGit(t, root)
		if exec.Command("git", "-C", root, "check-ignore", "-q", "a").Run() != nil {
			sameAsGit(t, filepath.Join(root, "a"))
		}
		if t.Failed() {
			t.Fatal("with seed ", seed)
		}
	}
}

func TestARootThatIsIgnoredIsWalked(t *testing.T) {
	for rules, want := range map[string][]string{"build/\n*.log\n": {"a.go"}, "*\n": {"a.go", "b.log"}} {
		repo := newRepo(t, ".gitignore", rules, "build/[x]/a.go", "", "build/[x]/b.log", "")
		got, _ := walk(t, filepath.Join(repo, "build", "[x]"))
		testkit.Equal(t, got, want)
	}
}

func TestLinkedWorkTreesAndNestedRepositories(t *testing.T) {
	main := newRepo(t, ".git/info/exclude", "*.tmp\n")
	git(t, main, "commit", "-q", "--allow-empty", "-m", "first")
	linked := filepath.Join(t.TempDir(), "linked")
	git(t, main, "worktree", "add", "-q", linked)
	testkit.Write(t, linked, "a.tmp", "", "a.go", "", "vendored/b.go", "")
	git(t, filepath.Join(linked, "vendored"), "init", "-q")
	sameAsGit(t, linked)
}

func TestEachSkipHasItsRule(t *testing.T) {
	root := newRepo(t, ".gitignore", "# logs\n*.log\n", "a.log", "",
		"node_modules/m/i.js", "", "dist/app.js", "", "docs/a.md", "", "gen/a.go", "",
		".stagebarignore", "!dist/\r\ndocs/\r\n", ".cursorignore", "*.snap", "a.snap", "",
		"out/report.txt", "", "old/report.txt", "", "old/.stagebar.lock", "")
	opts := []otelpack.WalkOption{
		otelpack.WithIgnorePatterns("/gen"),
		otelpack.WithIgnoreFiles(".cursorignore"),
		otelpack.WithoutPaths(filepath.Join(root, "out")),
	}
	paths, skipped := walk(t, root, opts...)
	testkit.Equal(t, paths, []string{".cursorignore", ".gitignore", ".stagebarignore", "dist/app.js"})
	testkit.Equal(t, skipped, map[string]string{
		".git/": "built-in: .git", "a.log": ".gitignore:2: *.log", "a.snap": ".cursorignore:1: *.snap",
		"docs/": ".stagebarignore:2: docs/",
		"gen/":  "ignore option: /gen", "node_modules/": "built-in: node_modules/",
	})

	paths, skipped = walk(t, root, append(opts, otelpack.WithIgnores(false))...)
	if len(paths) != 9 || len(skipped) != 1 || !slices.Contains(paths, "node_modules/m/i.js") {
		t.Errorf("without ignores it walked %v, and skipped %v", paths, skipped)
	}
}

func TestTheDigestFollowsTheRulesAlone(t *testing.T) {
	digest := func(rules string) string {
		tree, err := otelpack.Walk(t.Context(), newRepo(t, "a/.gitignore", rules))
		testkit.Must(t, err)
		return tree.Rules
	}
	testkit.Equal(t, digest("*.log\n"), digest("# why\r\n\r\n*.log\r\n"))
	if logs := digest("*.log\n"); logs == digest("*.tmp\n") {
		t.Errorf("different rules have the same digest, %s", logs)
	}
}

func TestWalkErrorsNameTheCause(t *testing.T) {
	root := testkit.Write(t, t.TempDir(), "a/b.txt", "")
	for want, opt := range map[string]otelpack.WalkOption{
		"nowhere": otelpack.WithIgnoreFiles("nowhere"),
		"[a":      otelpack.WithIgnorePatterns("[a"),
	} {
		if _, err := otelpack.Walk(t.Context(), root, opt); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
	_, err := otelpack.Walk(t.Context(), filepath.Join(root, "missing"))
	wantError(t, err, os.ErrNotExist)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = otelpack.Walk(ctx, root)
	wantError(t, err, context.Canceled)
}
