package dialect

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// key is an attribute that some dialect reads, as an index into a source's values.
type key int

// keys is filled as the package starts, and only read from then on.
var keys = map[string]key{}

// reads declares an attribute, so that one pass over a span finds them all.
func reads(name attribute.Key) key {
	if _, ok := keys[string(name)]; !ok {
		keys[string(name)] = key(len(keys))
	}
	return keys[string(name)]
}

// Reads reports whether some dialect reads an attribute, which cleaning must then keep.
func Reads(name string) bool {
	_, ok := keys[name]
	return ok && !slices.ContainsFunc(packings, func(p packing) bool { return p.name == name }) // See [UnpackUsage].
}

// readsAny declares several spellings of one figure, the most trusted first.
func readsAny(names ...attribute.Key) (spellings []key) {
	for _, name := range names {
		spellings = append(spellings, reads(name))
	}
	return spellings
}

// source is one span as the dialects see it.
type source struct {
	name, scope, service string
	scopeHash            uint16
	otlp                 ptrace.Span
	usage                work.Usage        // room to read into
	head                 []span.PromptPart // of the last prompt, which the next mostly shares
	present              []bool            // by key
	values               []pcommon.Value   // by key, where present
}

func newSource() source {
	return source{present: make([]bool, len(keys)), values: make([]pcommon.Value, len(keys))}
}

// has reports whether any of the attributes is set.
func (s *source) has(keys ...key) bool {
	for _, k := range keys {
		if s.present[k] {
			return true
		}
	}
	return false
}

// text returns the first of the attributes that is set and not empty.
func (s *source) text(keys ...key) string {
	for _, k := range keys {
		if !s.present[k] {
			continue
		}
		text := s.values[k].AsString()
		if text != "" {
			return text
		}
	}
	return ""
}

// list returns the elements of an array. Jaeger hands an array back as JSON
// text, and some producers write a lone value in place of one.
func (s *source) list(k key) (elements []pcommon.Value) {
	if !s.present[k] {
		return nil
	}
	switch value := s.values[k]; {
	case value.Type() == pcommon.ValueTypeSlice:
		elements = make([]pcommon.Value, 0, value.Slice().Len())
		for _, element := range value.Slice().All() {
			elements = append(elements, element)
		}
	case strings.HasPrefix(value.Str(), "["):
		for _, element := range gjson.Parse(value.Str()).ForEach {
			elements = append(elements, pcommon.NewValueStr(element.String()))
		}
	default:
		elements = append(elements, value)
	}
	return elements
}

// texts returns an array of strings. They are not copied, nor limited in length.
func (s *source) texts(k key) (texts []string) {
	elements := s.list(k)
	texts = slices.Grow(texts, len(elements))
	for _, element := range elements {
		texts = append(texts, element.AsString())
	}
	return texts
}

// counts returns an array of counts, with 0 for an element that is none.
func (s *source) counts(k key) (counts []int64) {
	elements := s.list(k)
	counts = slices.Grow(counts, len(elements))
	for _, element := range elements {
		counts = append(counts, scaled(element, 1).N())
	}
	return counts
}

// number returns the first of the attributes that is a number, times scale.
func (s *source) number(scale int64, keys ...key) maybe.Int {
	for _, k := range keys {
		if !s.present[k] {
			continue
		}
		n := scaled(s.values[k], scale)
		if n.Known() {
			return n
		}
	}
	return maybe.Int{}
}

// maxNumber leaves room to add a few numbers without overflow.
const maxNumber = 1 << 60

// scaled returns a number of zero or more, times scale. Some producers write
// numbers as strings.
func scaled(value pcommon.Value, scale int64) maybe.Int {
	n := math.NaN()
	switch value.Type() {
	case pcommon.ValueTypeInt:
		n = float64(value.Int())
	case pcommon.ValueTypeDouble:
		n = value.Double()
	case pcommon.ValueTypeStr:
		parsed, err := strconv.ParseFloat(value.Str(), 64)
		if err == nil {
			n = parsed
		}
	default:
	}
	n *= float64(scale)
	if n >= 0 && n < maxNumber {
		return maybe.Of(int64(math.Round(n)))
	}
	return maybe.Int{}
}

func (s *source) count(keys ...key) maybe.Int { return s.number(1, keys...) }

func (s *source) millis(keys ...key) maybe.Int { return s.number(int64(time.Millisecond), keys...) }

func (s *source) seconds(keys ...key) maybe.Int { return s.number(int64(time.Second), keys...) }

func (s *source) isTrue(k key) bool { return s.present[k] && s.text(k) == "true" }
