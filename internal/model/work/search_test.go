package work_test

import (
	"testing"

	"github.com/stagebar/stagebar/internal/model/work"
)

func TestASearchProgramReadsTheWorkingTree(t *testing.T) {
	for process, want := range map[string]bool{
		"rg": true, "tree": true, "du": true, "git": true, "git status": true, "git add": true,
		"git push": false, "git commit": false, "gitleaks": false, "npm find": false, "": false,
	} {
		if got := work.IsSearchProgram(process); got != want {
			t.Errorf("IsSearchProgram(%q) = %v, want %v", process, got, want)
		}
	}
}

func TestOnlyAToolThatWalksIsASearch(t *testing.T) {
	for stage, want := range map[work.Stage]bool{work.Walk: true, work.Pack: false, work.Tool: false} {
		if got := work.IsSearchTool(stage); got != want {
			t.Errorf("IsSearchTool(%v) = %v, want %v", stage, got, want)
		}
	}
}
