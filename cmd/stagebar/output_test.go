package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

func TestNoOutputOverwritesAnInputOrAFileOfAnotherKind(t *testing.T) {
	t.Parallel()
	trace := manyCalls(2)
	s := newShell(t, "a.json", trace, "b.json", trace, "trace.svg", trace, "notes.png", "mine",
		"src/f", "a\n", "rules", "", "killed/trace.jsonl", "")
	testkit.Must(t, os.Symlink("a.json", filepath.Join(s.dir, "link.html")))
	for victim, args := range map[string][]string{
		"a.json":             {"report", "--html", "a.json", "b.json"},
		"b.json":             {"report", "b.json", "--html", "./b.json", "--out", "out"},
		"link.html":          {"report", "a.json", "--html", "link.html"},
		"killed/trace.jsonl": {"report", "killed", "--html", "killed/trace.jsonl"},
		"trace.svg":          {"plot", "a.json", "trace.svg"},
		"notes.png":          {"plot", "a.json", "notes.png"},
		"src/f":              {"profile", "src", "--save-prompt", "src/f"},
		"./src/f":            {"profile", "src", "--cpuprofile", "src/f"},
		"rules":              {"profile", "src", "--ignore-file", "rules", "--save-prompt", "rules"},
	} {
		before := testkit.Read(t, s.dir, victim)
		s.refuses(2, "overwritten", args...)
		testkit.Equal(t, testkit.Read(t, s.dir, victim), before)
	}
}

func TestAnOutputReplacesItsOwnKind(t *testing.T) {
	t.Parallel()
	s := newShell(t, "a.json", manyCalls(2), "src/f", "a\n", "empty.html", "")
	for range 2 {
		s.ok("report", "a.json", "--html", "empty.html")
		s.ok("plot", "a.json", "a.png")
		s.ok("plot", "a.json", "a.svg")
		s.ok("profile", "src", "--runs", "1", "--save-prompt", "prompt", "--cpuprofile", "cpu")
	}
	testkit.Equal(t, testkit.Read(t, s.dir, "prompt"), "==> f <==\na\n")
}
