package stagebarconnector

import (
	"encoding/binary"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/stagebar/stagebar/internal/model/span"
)

var (
	// A turn takes from under a second to an hour. The steps are small in the middle,
	// since a percentile is only as exact as its bucket.
	durationBounds = []float64{
		0.1, 0.25, 0.5, 1, 2, 3, 5, 7.5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 300, 600, 1200, 1800, 3600,
	}
	occupancyBounds = []float64{0, 1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128}
)

// histogram is cumulative. Each bucket keeps its latest turn as an example.
type histogram struct {
	bounds    []float64
	counts    []uint64
	exemplars []exemplar
	sum       float64
}

type exemplar struct {
	trace span.TraceID
	span  uint64
	value float64
	at    time.Time
}

func newHistogram(bounds []float64) histogram {
	return histogram{bounds: bounds, counts: make([]uint64, len(bounds)+1), exemplars: make([]exemplar, len(bounds)+1)}
}

func (h *histogram) add(value float64, example exemplar) {
	bucket, _ := slices.BinarySearch(h.bounds, value) // A bucket includes its upper bound.
	example.value = value
	h.counts[bucket]++
	h.exemplars[bucket] = example
	h.sum += value
}

func (h *histogram) copyTo(point pmetric.HistogramDataPoint) {
	point.ExplicitBounds().FromRaw(h.bounds)
	point.BucketCounts().FromRaw(h.counts)
	point.SetSum(h.sum)
	for bucket, count := range h.counts {
		if count == 0 {
			continue
		}
		point.SetCount(point.Count() + count)
		from, to := h.exemplars[bucket], point.Exemplars().AppendEmpty()
		to.SetTraceID(pcommon.TraceID(from.trace))
		to.SetSpanID(pcommon.SpanID(binary.BigEndian.AppendUint64(nil, from.span)))
		to.SetDoubleValue(from.value)
		to.SetTimestamp(pcommon.NewTimestampFromTime(from.at))
	}
}
