package overview_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/overview"
	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestLargerOwnersDoNotCrowdOutTheLargestCommand(t *testing.T) {
	s := &testkit.Sketch{}
	turn := s.Trace().Child("turn", 0, 100_000)
	for i := range int64(4) {
		turn.Model(fmt.Sprint("model-", i), i*20_000, i*20_000+12_000)
		turn.Tool(fmt.Sprint("tool-", i), i*20_000+12_000, (i+1)*20_000)
	}
	for i, name := range []string{"npm test", "make", "go vet", "git log"} {
		start := 80_000 + int64(i)*5000
		turn.Tool("Bash", start, start+5000-int64(i)).Detail.Command = name
	}
	var text strings.Builder
	testkit.Must(t, overview.Write(&text, analysis.New(s.Spans, analysis.Context{}), 80))
	testkit.Has(t, text.String(), "\n  model-0 ", "\n  npm test ")
	testkit.Lacks(t, text.String(), "\n  make ", "\n  tool-1 ")
}
