package agentlog

import (
	"math"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/maybe"
)

// Time returns a stamp in Unix nanoseconds, or 0 if it is no real one.
func Time(stamp gjson.Result) int64 {
	at, err := time.Parse(time.RFC3339Nano, stamp.Str)
	if err != nil || at.Year() < 2000 || at.Year() > 2100 {
		return 0
	}
	return at.UnixNano()
}

// Count returns a number of zero or more, or unknown.
func Count(value gjson.Result) maybe.Int {
	if value.Type != gjson.Number || value.Num > math.MaxUint32 {
		return maybe.Int{}
	}
	return maybe.Of(value.Int())
}

// Name returns the name of a model or a tool, or an id. A model can put any text
// where a tool's name belongs, so all but an identifier gives nothing.
func Name(value gjson.Result) string {
	const longest = 128
	isOdd := func(c rune) bool {
		isAlphanumeric := c >= 'a' && c <= 'z' || c >= '0' && c <= '9' || c >= 'A' && c <= 'Z'
		return !isAlphanumeric && c != '-' && !strings.ContainsRune("_.:/@[]", c)
	}
	if len(value.Str) > longest || strings.ContainsFunc(value.Str, isOdd) {
		return ""
	}
	return strings.Clone(value.Str) // It must not keep the line alive.
}

// Length returns a number of units, or 0 if it is none, or more than any call takes.
func Length(number gjson.Result, unit time.Duration) time.Duration {
	const longest = 1000 * time.Hour
	if length := number.Num * float64(unit); length > 0 && length < float64(longest) {
		return time.Duration(length)
	}
	return 0
}
