package agentlog

import (
	"math"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/work"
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

// Millis is [Time] for a stamp in Unix milliseconds.
func Millis(stamp gjson.Result) int64 {
	const year2000, year2101 = 946684800e3, 4133980800e3
	if !(stamp.Num >= year2000 && stamp.Num < year2101) {
		return 0
	}
	return int64(stamp.Num) * int64(time.Millisecond)
}

// Dollars returns an agent's own figure for a call. Agents write 0 where they know no price, so that is unknown.
func Dollars(amount gjson.Result) maybe.Int {
	if amount.Num <= 0 {
		return maybe.Int{}
	}
	return price.FromDollars(amount.Num)
}

// WithReasoning returns a usage whose output includes its reasoning. Some servers count it in and
// others apart, and their total shows which.
func WithReasoning(u work.Usage, total gjson.Result) work.Usage {
	if u.OutputTokens.Known() && Count(total) != u.InputTokens.Plus(u.OutputTokens) {
		u.OutputTokens = u.OutputTokens.Plus(u.ReasoningTokens)
	}
	return u
}

// WithCache returns a usage whose input includes what was read from the cache, and written to it.
func WithCache(u work.Usage) work.Usage {
	u.InputTokens = u.InputTokens.Plus(u.CachedTokens).Plus(u.CacheWriteTokens)
	if u.InputTokens.N() == 0 { // No request is empty: the server has not said.
		return work.Usage{}
	}
	return u
}
