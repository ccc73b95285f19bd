package runfolder_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/runfolder/saved"
	"github.com/stagebar/stagebar/internal/testkit"
)

// record writes an empty run at path, and returns where it went and the warnings.
func record(t *testing.T, path string, context analysis.Context) (went string, warnings []string) {
	t.Helper()
	dir, err := runfolder.Create(path, func(text string) { warnings = append(warnings, text) })
	testkit.Must(t, err)
	for range 2 { // as at a flush, and at the end
		testkit.Must(t, dir.Save(analysis.New(nil, context)))
	}
	testkit.Must(t, dir.Close())
	return dir.Path, warnings
}

func earlier(t *testing.T, dir, name string) []string {
	found, err := filepath.Glob(filepath.Join(dir, "earlier", "*", name))
	testkit.Must(t, err)
	return found
}

func TestAReportIsOursWhateverItsWords(t *testing.T) {
	dir := t.TempDir()
	record(t, dir, analysis.Context{})
	const reworded = "Another release might\nbegin like this.\n"
	testkit.Write(t, dir, "report.txt", reworded, ".stagebar.sum", fmt.Sprintf("%x\n", sha256.Sum256([]byte(reworded))))
	went, _ := record(t, dir, analysis.Context{})
	testkit.Equal(t, went, dir)
	testkit.Equal(t, testkit.Read(t, earlier(t, dir, "report.txt")...), reworded)
}

func TestAReleasedFolderIsOurs(t *testing.T) {
	const twoLines = "wall 1.20 s   active 1.10 s   1,000 calls (+20 inside tools)\npeak in flight 2\n"
	for _, headline := range []string{"", twoLines} {
		dir := t.TempDir()
		testkit.Must(t, os.CopyFS(dir, os.DirFS(filepath.Join(testkit.Root(), "cmd", "stagebar", "testdata", "format1"))))
		testkit.Write(t, dir, "report.txt", headline+testkit.Read(t, dir, "report.txt"))
		went, _ := record(t, dir, analysis.Context{})
		testkit.Equal(t, went, dir)
		testkit.Equal(t, len(earlier(t, dir, "*")), 8)
	}
}

func TestAUsersReportBesideOurRunStays(t *testing.T) {
	path := t.TempDir()
	record(t, path, analysis.Context{})
	testkit.Write(t, path, "report.txt", "my notes")
	dir, err := runfolder.Reopen(path, func(string) {})
	testkit.Must(t, err)
	testkit.Has(t, fmt.Sprint(dir.Save(analysis.New(nil, analysis.Context{}))), "report.txt was not written by stagebar")
	testkit.Must(t, dir.Close())

	went, _ := record(t, path, analysis.Context{})
	testkit.Equal(t, filepath.Dir(went), path)
	testkit.Equal(t, testkit.Read(t, path, "report.txt"), "my notes")
}

func TestAUsersFileWithTheNameOfALaterTableStays(t *testing.T) {
	for _, name := range []string{"owners.csv", "turns.csv", "prompt.csv"} {
		dir := testkit.Write(t, t.TempDir(), name, "mine,1\n")
		for range 2 {
			went, warnings := record(t, dir, analysis.Context{})
			testkit.Equal(t, went, dir)
			testkit.Equal(t, len(warnings), 1)
			testkit.Has(t, warnings[0], name)
		}
		testkit.Equal(t, testkit.Read(t, dir, name), "mine,1\n")
		testkit.Equal(t, len(earlier(t, dir, "*.csv")), 5)
	}
}

func TestAFolderEmptiedByAShellIsUsedAgain(t *testing.T) {
	dir := testkit.Write(t, t.TempDir(), ".stagebar.sum", "0\n", ".stagebar.lock", "")
	went, _ := record(t, dir, analysis.Context{})
	testkit.Equal(t, went, dir)
	testkit.Equal(t, len(earlier(t, dir, "*")), 0)
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	parent := t.TempDir()
	files := []analysis.File{
		{Path: "=a, b.go", Bytes: maybe.Of(7), PackedBytes: 9, Status: "packed"},
		{Path: "d/", Status: "skipped", Reason: "-x"},
	}
	dir, _ := record(t, filepath.Join(parent, "a"),
		analysis.Context{Files: files, Settings: map[string]string{"model": "m"}})
	folder, err := saved.Read(dir)
	testkit.Must(t, err)
	testkit.Equal(t, folder.Files, files)
	testkit.Equal(t, folder.Summary.Settings["model"], "m")

	sources, err := saved.Sources(dir)
	testkit.Must(t, err)
	testkit.Equal(t, sources, []string{filepath.Join(dir, "trace.jsonl")})
	_, err = saved.Sources(parent)
	testkit.Has(t, fmt.Sprint(err), "holds several runs")
	_, err = saved.Sources(testkit.Write(t, t.TempDir(), "summary.json", `{"format": 2, "spans": "many"}`))
	testkit.Has(t, fmt.Sprint(err), "install a newer one")
}
