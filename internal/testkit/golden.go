package testkit

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the golden files instead of comparing with them")

// Golden checks that got equals the file at path, and names the first line that
// differs. With -update it writes the file instead.
func Golden(t testing.TB, path, got string) {
	t.Helper()
	if *update {
		Must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		Must(t, os.WriteFile(path, []byte(got), 0o666))
		return
	}
	const end = "(the end)"
	gotLines := append(strings.Split(got, "\n"), end)
	wantLines := append(strings.Split(Read(t, path), "\n"), end)
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Errorf("%s:%d differs; if that is meant, run the test with -update\ngot  %s\nwant %s",
				path, i+1, gotLines[i], wantLines[i])
			return
		}
	}
}
