package price

import (
	"cmp"
	"math"
	"regexp"
	"strings"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
)

// PerDollar is how many units of an amount make a US dollar.
const PerDollar = 1e9

// Dollars returns an amount in US dollars, or nil if it is unknown.
func Dollars(amount maybe.Int) *float64 {
	if !amount.Known() {
		return nil
	}
	return new(float64(amount.N()) / PerDollar)
}

// FromDollars is the reverse of [Dollars].
func FromDollars(dollars float64) maybe.Int {
	if !(dollars >= 0 && dollars < PerDollar) {
		return maybe.Int{}
	}
	return maybe.Of(int64(math.Round(dollars * PerDollar)))
}

// rate is one row of a table: the amount for a million tokens of each kind.
type rate struct {
	input, output, cacheRead, cacheWrite, cacheWriteHour maybe.Int
	// It holds for a prompt of more than overTokens, from a time in Unix nanoseconds.
	overTokens, from int64
}

// cost is unknown if the usage has tokens of a kind that has no price.
func (r *rate) cost(u work.Usage) maybe.Int {
	forHour := min(u.CacheWriteHourTokens.N(), u.CacheWriteTokens.N())
	var sum float64
	for _, part := range [...]struct {
		tokens int64
		price  maybe.Int
	}{
		{max(u.InputTokens.N()-u.CachedTokens.N()-u.CacheWriteTokens.N(), 0), r.input},
		{u.CachedTokens.N(), r.cacheRead},
		{u.CacheWriteTokens.N() - forHour, r.cacheWrite},
		{forHour, r.cacheWriteHour},
		{u.OutputTokens.N(), r.output},
	} {
		if part.tokens > 0 && !part.price.Known() {
			return maybe.Int{}
		}
		sum += float64(part.tokens) * float64(part.price.N()) / 1e6
	}
	return FromDollars(sum / PerDollar)
}

// Table has the rates of each model. The zero value has none.
type Table struct{ rates map[string][]rate }

// IsEmpty reports whether it has no price.
func (t Table) IsEmpty() bool { return len(t.rates) == 0 }

// decorations are what a platform or an agent adds to a model's name, and dated what names its snapshot.
var (
	decorations = regexp.MustCompile(`^.*/|^([a-z]+-)?anthropic-|\[\w+\]$|-v\d+:\d+$`)
	dated       = regexp.MustCompile(`[-@](\d{8}|\d{4}-\d\d-\d\d|latest)$`)
)

func canonical(model string) string { return strings.ReplaceAll(strings.ToLower(model), ".", "-") }

func (t Table) ratesOf(model string) []rate {
	name := canonical(model)
	if rates := t.rates[name]; rates != nil {
		return rates
	}
	name = decorations.ReplaceAllString(name, "")
	if rates := t.rates[name]; rates != nil {
		return rates
	}
	return t.rates[dated.ReplaceAllString(name, "")]
}

// List prices the calls of one run. It is not safe for concurrent use.
type List struct {
	own     Table
	byModel map[string]listed
}

type listed struct {
	rates []rate
	isOwn bool
}

// NewList takes the user's own prices, which come first.
func NewList(own Table) *List { return &List{own, map[string]listed{}} }

// Call is what a price depends on.
type Call struct {
	Model string
	At    int64 // Unix nanoseconds
	work.Usage
	// Stated is the agent's own figure, if it has one.
	Stated maybe.Int
}

// Of returns what a call cost: by the user's prices, else by the agent's own figure, else by the built-in table.
func (l *List) Of(c Call) maybe.Int {
	model, known := l.byModel[c.Model]
	if !known {
		model.rates = l.own.ratesOf(c.Model)
		if model.isOwn = model.rates != nil; !model.isOwn {
			model.rates = builtIn().ratesOf(c.Model)
		}
		l.byModel[c.Model] = model
	}
	if c.Stated.Known() && !model.isOwn || !c.InputTokens.Known() {
		return c.Stated
	}
	var best *rate
	for i, r := range model.rates {
		applies := r.from <= c.At && (r.overTokens == 0 || c.InputTokens.N() > r.overTokens)
		if applies && (best == nil || cmp.Or(cmp.Compare(r.from, best.from),
			cmp.Compare(r.overTokens, best.overTokens)) > 0) {
			best = &model.rates[i]
		}
	}
	if best == nil {
		return c.Stated
	}
	return best.cost(c.Usage).Or(c.Stated)
}

// OfMiss returns how much less a call would have cost, had that many more of its tokens come from the cache.
func (l *List) OfMiss(c Call, tokens int64) maybe.Int {
	c.Stated = maybe.Int{}
	hit := c
	unwritten := min(tokens, c.CacheWriteTokens.N())
	hit.CachedTokens = maybe.Of(min(c.CachedTokens.N()+tokens, c.InputTokens.N()))
	hit.CacheWriteTokens = maybe.Of(c.CacheWriteTokens.N() - unwritten)
	if withHit := l.Of(hit); withHit.Known() {
		return l.Of(c).Minus(withHit)
	}
	return maybe.Int{}
}
