package document_test

import (
	"fmt"
	"testing"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestTheCourseOverTimeIsOfAModelThatDidMuchOfTheWork(t *testing.T) {
	var s testkit.Sketch
	turn := s.Trace().Child("turn", 0, 0)
	for i := range int64(400) {
		turn.Model("main", 1000*i, 1000*i+500)
		if i < 16 {
			turn.Model("rare", 1000*i+500, 1000*i+510+30*i)
		}
	}
	facts := document.Describe(analysis.New(s.Spans, analysis.Context{})).CallFacts
	testkit.Has(t, fmt.Sprint(facts), "over time main, in each quarter of its calls: p50 500 ms")
}
