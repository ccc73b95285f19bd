package span_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

// scramble sets every field by reflection, so that one which the archive does not know of shows.
func scramble(r *rand.Rand, v reflect.Value) {
	number := []uint64{0, 1, 1, math.MaxInt64, math.MaxUint64, r.Uint64()}[r.IntN(6)]
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[maybe.Int]():
		v.Set(reflect.ValueOf(maybe.Of(int64(number))))
	case v.CanInt():
		v.SetInt(int64(number))
	case v.CanUint():
		v.SetUint(number)
	case kind == reflect.String:
		v.SetString(strconv.FormatUint(number, 36)[1:])
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		scramble(r, v.Elem())
	case kind == reflect.Array:
		for i := range v.Len() {
			scramble(r, v.Index(i))
		}
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			scramble(r, field)
		}
	}
}

func TestAnArchiveGivesBackEveryFieldOfEverySpan(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var archive span.Archive
	var want span.Records
	for range 300 {
		batch := make([]span.Span, r.IntN(100))
		for i := range batch {
			s := &batch[i]
			scramble(r, reflect.ValueOf(s).Elem())
			s.Stage = work.Stage(r.IntN(int(work.Other)))
			switch r.IntN(4) {
			case 0:
				s.Detail = nil
			case 1:
				s.Detail.Prompt, s.Detail.Attempts = nil, nil
			case 2:
				*s = batch[max(i-1, 0)]
			}
		}
		archive.Add(batch)
		want = append(want, batch)
	}
	if !reflect.DeepEqual(archive.Records(), want) {
		t.Error("the records differ from those that were added")
	}
}

func TestAnArchiveLeavesEarlierBatchesPacked(t *testing.T) {
	var archive span.Archive
	archive.Add([]span.Span{{Start: 1, End: 9}})
	archive.Add([]span.Span{{Start: 2, End: 10}, {Start: 3, End: 4}})
	testkit.Equal(t, archive.RecordsSince(10), span.Records{{{Start: 2, End: 10}, {Start: 3, End: 4}}})
}
