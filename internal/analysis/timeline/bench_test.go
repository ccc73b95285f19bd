package timeline_test

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/testkit"
)

// BenchmarkAnalyze takes a million spans, in turns of ten, from 8 users at once. Its
// peer is one sort of the same spans, which no analysis can do without.
func BenchmarkAnalyze(b *testing.B) {
	s, r := &testkit.Sketch{}, rand.New(rand.NewPCG(1, 1))
	for i := range int64(100_000) {
		start := i/8*1000 + i%8*7
		trace := s.Trace()
		binary.BigEndian.PutUint64(trace.Trace[:], r.Uint64())
		turn := trace.Child("turn", start, start+950)
		for step := range int64(9) {
			if from := start + step*100; step%4 == 0 {
				turn.Model("m", from, from+90)
			} else {
				turn.Tool("search", from, from+90)
			}
		}
	}
	var ours, peer time.Duration
	for b.Loop() {
		start := time.Now()
		timeline.Analyze(s.Spans)
		ours += time.Since(start)
		start = time.Now()
		slices.SortFunc(slices.Clone(s.Spans), func(a, b *span.Span) int { return int(a.Start - b.Start) })
		peer += time.Since(start)
	}
	b.ReportMetric(float64(ours)/float64(peer), "time/peer")
}
