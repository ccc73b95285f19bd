package analysis_test

import (
	"testing"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestPercentilesAreOfWholeLengthsByNearestRank(t *testing.T) {
	var s testkit.Sketch
	turn := s.Trace().Child("turn", 0, 9000)
	for i := range int64(20) {
		turn.Tool("search", 0, (i+1)*100) // All run at once.
	}
	turn.Tool("search", 0, 9000).With(span.Unfinished)
	turn.Tool("quick", 0, 1)
	callees, count := analysis.New(s.Spans, analysis.Context{}).Callees(1)
	c := callees[0]
	testkit.Equal(t, []int64{int64(count), int64(c.Calls), c.Total.N() / 1e6, c.P50.N() / 1e6, c.P95.N() / 1e6},
		[]int64{2, 21, 30_000, 1000, 1900})
}

func TestACachedCountThatIsLeftOutBesideOthersIsZero(t *testing.T) {
	var s testkit.Sketch
	s.Trace().Model("m", 0, 10).Tokens(1000, 1).Detail.CachedTokens = maybe.Of(900)
	s.Trace().Model("m", 10, 20).Tokens(5000, 1)
	callees, _ := analysis.New(s.Spans, analysis.Context{}).Callees(1)
	testkit.Equal(t, callees[0].Cached, analysis.Fraction{Part: 900, Whole: 6000})
}

func TestAnOutlineKeepsACallWhoseParentIsNotListed(t *testing.T) {
	var s testkit.Sketch
	s.Trace().Tool("outer", 0, 100).Tool("middle", 10, 90).Tool("inner", 20, 80)
	var depths []int
	for _, c := range analysis.Outline(analysis.New(s.Spans, analysis.Context{}).Calls[1:]) {
		depths = append(depths, c.Depth)
	}
	testkit.Equal(t, depths, []int{0, 1})
}

func TestTheDominantFolderIsTheDeepestThatHoldsMost(t *testing.T) {
	files := []analysis.File{
		{Path: "main.go"}, {Path: "web/node_modules/a/x.js"},
		{Path: "web/node_modules/b/y.js"}, {Path: "web/node_modules/c/z.js"},
	}
	for i := range files {
		files[i].Bytes = maybe.Of(10)
	}
	folder, _ := analysis.Dominant(files)
	testkit.Equal(t, folder.Path, "web/node_modules/")
	_, found := analysis.Dominant(files[:1])
	if found {
		t.Error("a folder was found where none stands out")
	}
}
