package otelpack_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelpack"
)

const fileHeader = "--- a/f\n+++ b/f\n"

func TestAHeadingTellsEqualPlacesApart(t *testing.T) {
	const (
		golang = "func Add(a, b int) int {\n\tx\n}\n\nfunc AddAll() {\n\tx\n}\n\nfunc Sub() {\n\tx\n}\n"
		python = "class A:\n  def add(self):\n\tx\n  def sub(self):\n\tx\n"
		toml   = "[client]\n\tx\n[server]\n\tx\n"
	)
	for _, c := range []struct {
		name, before, header string
		wantLine             int
	}{
		{"against the stated line", golang, "@@ -10 +10 @@ func Add(", 2},
		{"as a whole word", golang, "@@ -6 +6 @@ func Add", 2},
		{"with the stated line", golang, "@@ -10 +10 @@ func Sub() {", 10},
		{"after a bare @@", golang, "@@ func AddAll(", 6},
		{"between two @@", golang, "@@ Sub @@", 10},
		{"that the file lacks", golang, "@@ -6 +6 @@ func Mul(", 6},
		{"of a method", python, "@@ -5 +5 @@ def add(self):", 3},
		{"that holds both", python, "@@ -5 +5 @@ class A:", 5},
		{"of a section", toml, "@@ -2 +2 @@ [server]", 4},
	} {
		t.Run(c.name, func(t *testing.T) {
			after, err := apply(t, files{"f": c.before}, fileHeader+c.header+"\n-\tx\n+\tCHANGED\n")
			testkit.Must(t, err)
			above, _, _ := strings.Cut(after["f"], "CHANGED")
			testkit.Equal(t, strings.Count(above, "\n")+1, c.wantLine)
		})
	}
	_, err := apply(t, files{"f": golang},
		"diff --git a/f b/f\nindex 1..2 100644\n"+fileHeader+"@@ -10 +10 @@ func Add(\n-\tx\n+\ty\n")
	wantError(t, err, otelpack.ErrAmbiguous)
}

func TestRefusalsCanBeToldApart(t *testing.T) {
	const block = "g\n<<<<<<< SEARCH\nx\n=======\ny\n>>>>>>> REPLACE\n"
	good := change("f", "b", "B")
	stale, ambiguous := []error{otelpack.ErrStale}, []error{otelpack.ErrAmbiguous}
	mixed, alone := []error{otelpack.ErrOtherFormat}, []error{otelpack.ErrNoPatch, otelpack.ErrOtherFormat}
	for _, c := range []struct {
		patch, text string
		want        []error
	}{
		{change("f", "z", "b"), "hunk 1 is stale", stale},
		{fileHeader + "@@ -90,0 +90 @@\n+c\n", "past the end", stale},
		{fileHeader + "@@\n-a\n+c\n", "line 1 and at line 3", ambiguous},
		{good + block, "SEARCH/REPLACE", mixed},
		{block + good, "SEARCH/REPLACE", mixed},
		{"```diff\n" + good + "```\n1. Then:\n   <<<<<<< SEARCH\n", "SEARCH/REPLACE", mixed},
		{good + "*** Begin Patch\n*** Add File: g\n+x\n*** End Patch\n", "Begin Patch", mixed},
		{block, "SEARCH/REPLACE", alone},
		{"------- SEARCH\nx\n=======\n", "SEARCH/REPLACE", alone},
		{"*** Begin Patch\n*** Update File: f\n@@\n-b\n+B\n*** End Patch\n", "Begin Patch", alone},
		{"*** f\n--- f\n***************\n*** 2 ****\n! b\n--- 2 ----\n! B\n", "context diff", alone},
		{"2c2\n< b\n---\n> B\n", "normal diff", alone},
	} {
		_, err := apply(t, files{"f": "a\nb\na\n"}, c.patch)
		testkit.Has(t, fmt.Sprint(err), c.text)
		var got []error
		for _, kind := range []error{otelpack.ErrNoPatch, otelpack.ErrOtherFormat, otelpack.ErrStale, otelpack.ErrAmbiguous} {
			if errors.Is(err, kind) {
				got = append(got, kind)
			}
		}
		testkit.Equal(t, got, c.want)
	}
}

// longHunk fits nowhere, though all but its last line fit at every other line.
func longHunk() (content, diff string) {
	return strings.Repeat("a\nb\n", 200_000), fileHeader + "@@\n" + strings.Repeat(" a\n b\n", 20_000) + "-b\n+c\n"
}

func TestALongHunkOnEqualLines(t *testing.T) {
	content, diff := longHunk()
	root := testkit.Write(t, t.TempDir(), "f", content)
	_, err := otelpack.Apply(t.Context(), root, []byte(diff))
	wantError(t, err, otelpack.ErrStale)

	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, err = otelpack.Apply(ctx, root, []byte(diff))
	wantError(t, err, context.DeadlineExceeded)
}

func BenchmarkALongHunkOnEqualLines(b *testing.B) {
	content, diff := longHunk()
	root := testkit.Write(b, b.TempDir(), "f", content)
	for b.Loop() {
		if _, err := otelpack.Apply(b.Context(), root, []byte(diff)); !errors.Is(err, otelpack.ErrStale) {
			b.Fatal(err)
		}
	}
}

// A reader sees at each instant what a kill would leave.
func TestAFileIsAlwaysItsOldOrItsNewSelf(t *testing.T) {
	root := testkit.Write(t, t.TempDir(), "f", "a\n")
	ctx, stop := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	reader.Go(func() {
		for ctx.Err() == nil {
			content, err := os.ReadFile(filepath.Join(root, "f"))
			if err != nil || string(content) != "a\n" && string(content) != "b\n" {
				t.Errorf("the file is %q: %v", content, err)
				return
			}
		}
	})
	defer reader.Wait()
	defer stop()
	for range 150 {
		for _, diff := range []string{change("f", "a", "b"), change("f", "b", "a")} {
			_, err := otelpack.Apply(t.Context(), root, []byte(diff))
			testkit.Must(t, err)
		}
	}
	testkit.Equal(t, snapshot(t, root), files{"f": "a\n"})
}
