package claude

import (
	"math"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/work"
)

// fastSuffix marks the model of a call in fast mode, which no table has a price for.
const fastSuffix = "-fast"

// Recent versions log their own dollars, as a running total for each model. A call gets its part of that by its
// tokens, weighed as Anthropic prices them against each other. The sum is then the agent's own, less
// its calls that are in no log.

// rates has the prices that each model's total implies.
type rates map[string]rate

// rate is what a token of plain input costs, and what part of that a read from the cache does.
type rate struct{ input, read float64 }

// readShares are those that Anthropic's models have, the usual one first.
var readShares = []float64{0.1, 0.05}

func (r rate) cost(u work.Usage) float64 {
	const write, writeForHour, output = 1.25, 2, 5
	uncached := u.InputTokens.N() - u.CachedTokens.N() - u.CacheWriteTokens.N()
	return r.input * (float64(uncached) + r.read*float64(u.CachedTokens.N()) + write*float64(u.CacheWriteTokens.N()) +
		(writeForHour-write)*float64(u.CacheWriteHourTokens.N()) + output*float64(u.OutputTokens.N()))
}

// rateOf returns the rate at which a usage costs that much. A million tokens cost whole
// cents, and only the right share for a read gives such a price.
func rateOf(used work.Usage, dollars float64) rate {
	with := func(read float64) rate { return rate{dollars / rate{1, read}.cost(used), read} }
	for _, read := range readShares {
		if cents := with(read).input * 1e8; math.Abs(cents-math.Round(cents)) < 1e-6 {
			return with(read)
		}
	}
	return with(readShares[0])
}

func (r *rates) note(l *line) {
	if l.Get("hasUnknownModelCost").Bool() { // It has then guessed.
		return
	}
	for model, total := range l.Get("modelUsage").ForEach {
		count := func(key string) maybe.Int { return agentlog.Count(total.Get(key)) }
		used := work.Usage{
			CachedTokens: count("cacheReadInputTokens"), CacheWriteTokens: count("cacheCreationInputTokens"),
			CacheWriteHourTokens: count("cacheCreationEphemeral1hInputTokens"), OutputTokens: count("outputTokens"),
		}
		used.InputTokens = count("inputTokens").Plus(used.CachedTokens).Plus(used.CacheWriteTokens)
		if dollars := total.Get("costUSD").Num; dollars > 0 && used.InputTokens.N() > 0 {
			if *r == nil {
				*r = rates{}
			}
			name, _, _ := strings.Cut(agentlog.Name(model), "[") // A reply does not name the size of its window.
			(*r)[name] = rateOf(used, dollars)
		}
	}
}

func (r rates) apply(turns []*agentlog.Turn) {
	for i := 0; r != nil && i < len(turns); i++ {
		turns[i].Cost = r.cost
	}
}

func (r rates) cost(reply *agentlog.Reply) maybe.Int {
	rate, known := r[strings.TrimSuffix(reply.Model, fastSuffix)]
	if !known || !reply.CachedTokens.Known() {
		return maybe.Int{}
	}
	return price.FromDollars(rate.cost(reply.Usage))
}
