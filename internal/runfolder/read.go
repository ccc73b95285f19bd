package runfolder

import (
	"os"
	"path/filepath"

	"github.com/stagebar/stagebar/internal/runfolder/layout"
)

func has(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// IsRun reports whether path is the folder of one run.
func IsRun(path string) bool { return has(path, layout.FileSummary) || has(path, layout.FileTrace) }

// RunsIn returns the run folders directly inside dir.
func RunsIn(dir string) (runs []string) {
	entries, _ := os.ReadDir(dir) // What is no folder has no runs.
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Name() != layout.DirEarlier && IsRun(path) {
			runs = append(runs, path)
		}
	}
	return runs
}
