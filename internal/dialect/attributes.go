package dialect

import (
	"math"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/otel/attribute"

	"github.com/stagebar/stagebar/internal/maybe"
)

// key is an attribute that some dialect reads.
type key uint8

var keys = map[string]key{}

// reads declares an attribute, so that one pass over a span finds them all.
func reads(name attribute.Key) key {
	if _, ok := keys[string(name)]; !ok {
		keys[string(name)] = key(len(keys))
	}
	return keys[string(name)]
}

// Reads reports whether the figures can depend on the attribute.
func Reads(name string) bool {
	_, ok := keys[name]
	return ok
}

// source is one span as the dialects see it.
type source struct {
	name, scope, service string
	present              [96]bool
	values               [96]pcommon.Value
}

func (s *source) has(k key) bool { return s.present[k] }

// text returns the first of the attributes that is set.
func (s *source) text(keys ...key) string {
	for _, k := range keys {
		if s.present[k] {
			if text := s.values[k].AsString(); text != "" {
				return text
			}
		}
	}
	return ""
}

// number returns the first of the attributes that is a number, times scale.
// Some producers write numbers as strings.
func (s *source) number(scale int64, keys ...key) maybe.Int {
	for _, k := range keys {
		if !s.present[k] {
			continue
		}
		n := math.NaN()
		switch v := s.values[k]; v.Type() {
		case pcommon.ValueTypeInt:
			n = float64(v.Int())
		case pcommon.ValueTypeDouble:
			n = v.Double()
		case pcommon.ValueTypeStr:
			if parsed, err := strconv.ParseFloat(v.Str(), 64); err == nil {
				n = parsed
			}
		default:
		}
		if n *= float64(scale); n >= 0 && n < 1<<60 {
			return maybe.Of(int64(math.Round(n)))
		}
	}
	return maybe.Int{}
}

func (s *source) count(keys ...key) maybe.Int { return s.number(1, keys...) }

func (s *source) millis(keys ...key) maybe.Int { return s.number(int64(time.Millisecond), keys...) }

func (s *source) seconds(keys ...key) maybe.Int { return s.number(int64(time.Second), keys...) }

func (s *source) isTrue(k key) bool { return s.text(k) == "true" }
