package otelpack_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelpack"
)

type files = map[string]string

func change(path, from, to string) string {
	return fmt.Sprintf("--- a/%s\n+++ b/%[1]s\n@@ -1 +1 @@\n-%s\n+%s\n", path, from, to)
}

func snapshot(t testing.TB, root string) files {
	all := files{}
	testkit.Must(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if path == ".git" {
			return fs.SkipDir
		} else if err == nil && !entry.IsDir() {
			all[path] = testkit.Read(t, root, path)
		}
		return err
	}))
	return all
}

// apply returns the files afterwards, and checks that a refusal changed none.
func apply(t testing.TB, before files, diff string) (files, error) {
	t.Helper()
	root := t.TempDir()
	for path, content := range before {
		testkit.Write(t, root, path, content)
	}
	_, err := otelpack.Apply(t.Context(), root, []byte(diff))
	after := snapshot(t, root)
	if err != nil {
		testkit.Equal(t, after, before)
	}
	return after, err
}

type patchCase struct {
	Name, Patch   string
	Before, After *string
	MayRefuse     bool `json:"may_refuse"`
}

func patchCases(t testing.TB) (cases []patchCase) {
	testkit.Must(t, json.Unmarshal([]byte(testkit.Read(t, "testdata", "patches.json")), &cases))
	return cases
}

func TestPatchesThatImitateAModel(t *testing.T) {
	for _, c := range patchCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			before := files{}
			if c.Before != nil {
				before["f.txt"] = *c.Before
			}
			after, err := apply(t, before, c.Patch)
			switch {
			case c.After == nil:
				testkit.Has(t, fmt.Sprint(err), "f.txt: hunk 1")
			case err == nil || !c.MayRefuse:
				testkit.Must(t, err)
				testkit.Equal(t, after, files{"f.txt": *c.After})
			}
		})
	}
}

func TestHardPatches(t *testing.T) {
	const head = "--- a/f\n+++ b/f\n"
	twice := "a\nb\nc\n" + strings.Repeat("-\n", 20) + "a\nb\nc\n"
	for _, c := range []struct{ name, before, patch, after, refusal string }{
		{
			name: "the stated line decides", before: twice,
			patch: head + "@@ -22,3 +22,3 @@\n a\n-b\n+B\n c\n",
			after: twice[:len(twice)-4] + "B\nc\n",
		},
		{name: "bare and ambiguous", before: twice, patch: head + "@@\n a\n-b\n+B\n", refusal: "ambiguous"},
		{name: "no context and no line", before: "a\n", patch: head + "@@\n+b\n", refusal: "ambiguous"},
		{
			name: "a list after the hunk", before: "a\nb\n",
			patch: head + "@@ -1,2 +1,2 @@\n a\n-b\n+B\n\n- I changed b\n- Nothing else\n",
			after: "a\nB\n",
		},
		{
			name: "prose, a list and wrong counts", before: "a\nb\n",
			patch: head + "@@ -1,9 +1,9 @@\n a\n-b\n+B\n\nChanges:\n- b\n",
			after: "a\nB\n",
		},
		{
			name: "context without its space", before: "a\n}\nb\n",
			patch: head + "@@ -1 +1 @@\n-a\n+A\n}\n-b\n+B\n",
			after: "A\n}\nB\n",
		},
		{name: "an elision", before: "a\nx\nb\n", patch: head + "@@\n-a\n+A\n...\n-b\n+B\n", refusal: "stale"},
		{
			name: "lines like a header", before: "-- x\nm\nz\n",
			patch: head + "@@ -1 +1 @@\n--- x\n+++ y\n@@ -3 +3 @@\n-z\n+Z\n",
			after: "++ y\nm\nZ\n",
		},
		{
			name: "a fence as context", before: "```\na\n",
			patch: "```diff\n" + head + "@@\n ```\n-a\n+b\n```\n",
			after: "```\nb\n",
		},
		{name: "appending to a bare end", before: "a\r\nb", patch: head + "@@\n b\n+c\n", after: "a\r\nb\r\nc"},
		{name: "a byte order mark", before: "\uFEFFa\n", patch: change("f", "a", "b"), after: "\uFEFFb\n"},
		{
			name: "diff -u of a backup", before: "a\n",
			patch: "--- f.orig\t2026-01-01\n+++ f\t2026-01-02\n@@ -1 +1 @@\n-a\n+b\n",
			after: "b\n",
		},
		{
			name: "one file in two blocks", before: "a\n",
			patch: change("f", "a", "b") + "And then:\n" + change("f", "b", "c"),
			after: "c\n",
		},
		{name: "the same hunk twice", before: "a\n", patch: change("f", "a", "b") + "@@\n-a\n+c\n", refusal: "hunks 1 and 2"},
		{
			name: "a later file is stale", before: "a\n",
			patch:   "--- /dev/null\n+++ b/new/g\n@@\n+x\n" + change("f", "z", "b"),
			refusal: "f: hunk 1 is stale",
		},
		{
			name: "a write fails late", before: "a\n",
			patch:   change("f", "a", "b") + "--- /dev/null\n+++ b/g\n@@\n+x\n--- /dev/null\n+++ b/g/h\n@@\n+x\n",
			refusal: "g:",
		},
		{name: "creating what exists", before: "a\n", patch: "--- /dev/null\n+++ b/f\n@@\n+x\n", refusal: "exists"},
		{
			name: "deleting a file that has grown", before: "a\nb\n",
			patch:   "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n",
			refusal: "stale",
		},
		{name: "into .git", before: "a\n", patch: "--- /dev/null\n+++ b/.git/hooks/pre-commit\n@@\n+x\n", refusal: ".git"},
		{name: "binary", before: "a\n", patch: "diff --git a/f b/f\nBinary files a/f and b/f differ\n", refusal: "binary"},
		{name: "no @@ at all", before: "a\n", patch: head + "-a\n+b\n", after: "b\n"},
		{
			name: "a second fence with no @@", before: "a\nb\n",
			patch:   "```diff\n" + change("f", "a", "A") + "```\n```diff\n-b\n+B\n```\n",
			refusal: "outside any hunk",
		},
		{
			name: "an indented second diff", before: "a\n",
			patch:   change("f", "a", "A") + "\n2. Then:\n   --- a/g\n   +++ b/g\n",
			refusal: "indented",
		},
		{
			name: "a command after the diff", before: "a\n",
			patch: "```diff\n" + change("f", "a", "A") + "```\n```sh\ngo test \\\n-race\n```\n",
			after: "A\n",
		},
		{
			name: "context that starts with diff", before: "a\ndiff = 1\nb\n",
			patch: head + "@@\n-a\n+A\ndiff = 1\n-b\n+B\n",
			after: "A\ndiff = 1\nB\n",
		},
		{
			name: "trailing context without its space", before: "l\n\tx\nl\n\ty\n",
			patch: head + "@@ -1,2 +1,2 @@\n-l\n+L\n\ty\n",
			after: "l\n\tx\nL\n\ty\n",
		},
		{
			name: "a new file's line without its plus", before: "",
			patch:   "--- /dev/null\n+++ b/g\n@@ -0,0 +1,2 @@\n+{\n}\n",
			refusal: "stale",
		},
		{
			name: "a sentence right after wrong counts", before: "a\n",
			patch: head + "@@ -1,3 +1,3 @@\n-a\n+b\nThat is all.\n",
			after: "b\n",
		},
		{
			name: "cut off", before: "a\nb\nc\n",
			patch:   "```diff\n" + head + "@@ -1,3 +1,3 @@\n-a\n-b\n+retur",
			refusal: "cut off",
		},
		{name: "one prefix", before: "a\n", patch: "--- f\n+++ b/f\n@@\n-a\n+b\n", after: "b\n"},
		{
			name: "git's other prefixes", before: "a\n",
			patch: "diff --git i/f w/f\n--- i/f\n+++ w/f\n@@\n-a\n+b\n",
			after: "b\n",
		},
		{name: "diff -u to a new copy", before: "a\n", patch: "--- f\n+++ f.new\n@@\n-a\n+b\n", after: "b\n"},
		{
			name: "a list with pluses", before: "a\n\n",
			patch:   change("f", "a", "b") + "\n+ faster\n",
			refusal: "outside any hunk",
		},
		{
			name: "half a header", before: "a\n",
			patch:   change("f", "a", "b") + "+++ b/new\n@@ -0,0 +1 @@\n+x\n",
			refusal: "outside any hunk",
		},
		{
			name: "a second block's shifted lines", before: "x\nk\nx\nk\n",
			patch:   head + "@@ -0,0 +1,2 @@\n+1\n+2\n" + head + "@@ -3 +5 @@\n-x\n+Y\n",
			refusal: "ambiguous",
		},
		{
			name: "a list with pluses after a fence", before: "a\n",
			patch: "```diff\n" + change("f", "a", "b") + "```\n+ faster\n- slower\n",
			after: "b\n",
		},
		{
			name: "a change after a fence", before: "a\n",
			patch:   "```diff\n" + change("f", "a", "b") + "```\n+more()\n",
			refusal: "outside any hunk",
		},
		{name: "no file", before: "a\n", patch: "@@\n-a\n+b\n", refusal: "name its file"},
	} {
		t.Run(c.name, func(t *testing.T) {
			after, err := apply(t, files{"f": c.before}, c.patch)
			if c.refusal != "" {
				testkit.Has(t, fmt.Sprint(err), c.refusal)
				return
			}
			testkit.Must(t, err)
			testkit.Equal(t, after, files{"f": c.after})
		})
	}
	_, err := apply(t, files{}, "I would rather not.\n- really\n")
	wantError(t, err, otelpack.ErrNoPatch)
}

func TestRealGitDiffsRoundTrip(t *testing.T) {
	t.Parallel()
	repo := newRepo(t)
	for seed := range uint64(120) {
		r := rand.New(rand.NewPCG(seed, 4))
		words := []string{
			"a", "b", "", "-- x", "++ y", "- item", "```", "@@", " indented", "\\ x", "-", "crlf\r", "diff --git", "\uFEFFmark",
		}
		lines := func(n int) (all []string) {
			for range n {
				all = append(all, words[r.IntN(len(words))])
			}
			return all
		}
		text := func(all []string) string { return strings.Join(all, "\n") + []string{"\n", "\n", ""}[r.IntN(3)] }
		before, after := files{}, files{}
		for _, name := range []string{"f", "a/with space", "é\"q", "b/g"} {
			old := lines(r.IntN(30))
			changed := slices.Clone(old)
			for range r.IntN(4) {
				at := r.IntN(len(changed) + 1)
				changed = slices.Replace(changed, at, min(at+r.IntN(3), len(changed)), lines(r.IntN(3))...)
			}
			before[name], after[name] = text(old), text(changed)
			switch r.IntN(8) {
			case 0:
				delete(before, name)
			case 1:
				delete(after, name)
			case 2:
				after[name+" moved"] = after[name]
				delete(after, name)
			}
		}
		write := func(state files) string {
			for path := range snapshot(t, repo) {
				testkit.Must(t, os.Remove(filepath.Join(repo, path)))
			}
			for path, content := range state {
				testkit.Write(t, repo, path, content)
			}
			git(t, repo, "add", "-A")
			return strings.TrimSpace(git(t, repo, "write-tree"))
		}
		diff := git(t, repo, "diff", "-M", fmt.Sprint("-U", r.IntN(4)), write(before), write(after))
		if got, err := apply(t, before, diff); diff != "" {
			if err != nil || !maps.Equal(got, after) {
				t.Fatalf("seed %d: %v\ndiff %q\ngot  %q\nwant %q", seed, err, diff, got, after)
			}
		}
	}
}

func TestAnOutputFolderLeavesTheRootAlone(t *testing.T) {
	root, out := testkit.Write(t, t.TempDir(), "d/f", "a\n", "old", "x\n"), t.TempDir()
	diff := change("d/f", "a", "b") + "--- a/old\n+++ /dev/null\n@@\n-x\n"
	applied, err := otelpack.Apply(t.Context(), root, []byte(diff), otelpack.WithOutputDir(out))
	testkit.Must(t, err)
	testkit.Equal(t, applied, otelpack.Applied{Files: []string{"d/f", "old"}, Hunks: 2})
	testkit.Equal(t, []files{snapshot(t, root), snapshot(t, out)}, []files{{"d/f": "a\n", "old": "x\n"}, {"d/f": "b\n"}})
}

func FuzzApplyIsAllOrNothing(f *testing.F) {
	for _, c := range patchCases(f) {
		f.Add(c.Patch)
	}
	f.Add("diff --git a/f.txt b/g\nrename from f.txt\nrename to g\n")
	before := *patchCases(f)[0].Before
	f.Fuzz(func(t *testing.T, diff string) {
		after, _ := apply(t, files{"f.txt": before}, diff)
		for path := range after {
			if strings.Contains(path, ".stagebar-") && !strings.Contains(diff, ".stagebar-") {
				t.Errorf("%s was left behind", path)
			}
		}
	})
}
