//go:build agents && linux

package agents

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

// The model names the original's files, and check.sh writes to .git, so each pass needs its copy.
func TestTryProvesAFixInCopies(t *testing.T) {
	s := newStage(t, named("claude"))
	output := s.start(slices.Concat([]string{
		os.Getenv(binaryVariable), "try", "--out", t.ArtifactDir(), "--pace", "0",
		"--prepare", "sed -i 's/sleep 1/sleep 2/' check.sh", "--change", "sed -i /sleep/d check.sh", "--",
	}, s.commandLine())...)
	testkit.Has(t, output, "The change saves", "That comes from check.sh")
	testkit.Equal(t, testkit.Read(t, s.work, "check.sh"), check)
	_, err := os.Stat(filepath.Join(s.work, ".git", "check-ms"))
	testkit.ErrorIs(t, err, os.ErrNotExist)
}
