package findings

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestARowExplainsOnlyOtherRows(t *testing.T) {
	for _, cause := range table {
		for id := range cause.explains {
			at := slices.IndexFunc(table, func(r row) bool { return r.id == id })
			if at < 0 {
				t.Errorf("%s explains %s, which has no row", cause.id, id)
			} else if _, mutual := table[at].explains[cause.id]; mutual {
				t.Errorf("%s and %s explain each other, so both could be left out", cause.id, id)
			}
		}
	}
}

func TestEveryFindingIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range table {
		if !strings.Contains(string(manual), "\n| `"+r.id+"` |") {
			t.Errorf("docs/findings.md has no row for %s", r.id)
		}
	}
}
