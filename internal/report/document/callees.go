package document

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

func (d *Document) describeCallees(r *analysis.Run) {
	callees, count := r.Callees(mostRows)
	d.Callees = Table{Layout: "Lrrrr", Head: []string{"model or tool", "calls", "total", "p50", "p95"}, Count: count}
	for _, c := range callees {
		d.Callees.Rows = append(d.Callees.Rows, calleeRow(c))
	}
	for _, fact := range []Fact{
		{"tokens", tokensOf(r)}, {"cost", CostOf(r)}, {"over time", changeOf(callees)}, {"failed", failuresOf(r)},
	} {
		if fact.Text != "" {
			d.CallFacts = append(d.CallFacts, fact)
		}
	}
}

func calleeRow(c *analysis.Callee) Row {
	var more phrases
	more.add(c.FirstToken.Known(), "first token "+Time(c.FirstToken))
	more.add(c.TokensASecond.Known(), Number(c.TokensASecond)+" tokens/s")
	more.add(c.Cached.Whole > 0, words.Share(c.Cached.Part, c.Cached.Whole)+" cached")
	more.add(c.Reason.Part > 0, words.Share(c.Reason.Part, c.Reason.Whole)+" reasoning")
	more.add(c.Inferred, "at most")
	more.add(c.Together > 0, fmt.Sprintf("%d not timed apart", c.Together))
	return Row{[]string{c.Name, words.Number(c.Calls), Time(c.Total), Time(c.P50), Time(c.P95)}, strings.Join(more, ", ")}
}

func tokensOf(r *analysis.Run) string {
	var models, silent int
	var omits bool
	for _, c := range r.Calls {
		if c.Kind != work.ModelCall {
			continue
		}
		models++
		omits = omits || analysis.OmitsReasoning(c.Node)
		if !c.Facts().InputTokens.Known() && !c.Facts().OutputTokens.Known() {
			silent++
		}
	}
	if models == 0 {
		return ""
	}
	tokens := r.Usage()
	var cache, thought phrases
	cache.add(tokens.CachedTokens.Known(), fmt.Sprintf("%s from the cache", Number(tokens.CachedTokens)))
	cache.add(tokens.CacheWriteTokens.N() > 0, Number(tokens.CacheWriteTokens)+" written to it")
	thought.add(tokens.ReasoningTokens.N() > 0, Number(tokens.ReasoningTokens)+" reasoning")
	thought.add(omits, "without the reasoning, which these spans leave out")
	text := fmt.Sprintf("%s in%s, %s out%s",
		Number(tokens.InputTokens), bracketed(cache), Number(tokens.OutputTokens), bracketed(thought))
	if silent > 0 {
		text += fmt.Sprintf("; %d of %s reported none", silent, words.Count(models, "model call"))
	}
	return text
}

// CostOf says what the model calls cost, and what that leaves out. It is empty if no call has a price,
// unless the user has given some.
func CostOf(r *analysis.Run) string {
	text, prices := words.Money(r.Cost), " at list prices"
	if !r.Prices.IsEmpty() {
		prices = " with your prices"
	}
	switch {
	case !r.Cost.Known() && r.Prices.IsEmpty():
		return ""
	case !r.Cost.Known():
		return Unpriced(r)
	case r.IsPartial:
		text = "over " + text
	}
	return text + prices + strings.TrimSuffix(". "+Unpriced(r), ". ")
}

// Unpriced says which calls the cost leaves out, if any.
func Unpriced(r *analysis.Run) string {
	if len(r.Unpriced) == 0 {
		return ""
	}
	models := slices.SortedFunc(maps.Keys(r.Unpriced), func(a, b string) int {
		return cmp.Or(cmp.Compare(r.Unpriced[b], r.Unpriced[a]), cmp.Compare(a, b))
	})
	models = slices.DeleteFunc(models, func(model string) bool { return model == "" })
	text := "The cost leaves out " + words.Count(r.UnpricedCalls(), "call")
	if len(models) > 0 {
		text += " to " + words.List(models, 2)
	}
	if !r.LacksPrice {
		return text + ", with no count of tokens."
	}
	if !r.Prices.IsEmpty() {
		return text + ", with no count of tokens or no price. In --prices, a call that used the cache needs " +
			"cache_read, cache_write or cache_write_1h too."
	}
	return text + ", with no count of tokens or no price in the table of " + price.Date() + "; see --prices."
}

func bracketed(parts []string) string {
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// changeOf shows the course of the model that changed the most, of those that did much of the work.
// The medians of a few calls differ the most by chance, and say the least about the run.
func changeOf(callees []*analysis.Callee) string {
	var model *analysis.Callee
	var most float64
	var mostCalls int
	for _, c := range callees {
		if c.Kind == work.ModelCall {
			mostCalls = max(mostCalls, c.Calls)
		}
	}
	for _, c := range callees {
		if len(c.Stretches) == 0 || c.Calls < mostCalls/4 {
			continue
		}
		_, times := courseOf(c)
		change := float64(slices.MaxFunc(times, byCount).N()) / float64(max(slices.MinFunc(times, byCount).N(), 1))
		if model == nil || change > most {
			model, most = c, change
		}
	}
	if model == nil {
		return ""
	}
	what, times := courseOf(model)
	shown := make([]string, len(times))
	for i, length := range times {
		shown[i] = Time(length)
	}
	text := fmt.Sprintf("%s, in each quarter of its calls: %s %s", model.Name, what, strings.Join(shown, ", "))
	first, last := model.Stretches[0].InputTokens, model.Stretches[len(model.Stretches)-1].InputTokens
	if first.Known() && last.Known() && first != last {
		text += fmt.Sprintf("; from %s to %s tokens in", Number(first), Number(last))
	}
	return text
}

func byCount(a, b maybe.Int) int { return cmp.Compare(a.N(), b.N()) }

// courseOf prefers the first token, since a call's length also follows that of its reply.
func courseOf(c *analysis.Callee) (what string, times []maybe.Int) {
	hasToken := !slices.ContainsFunc(c.Stretches, func(s analysis.Stretch) bool { return !s.FirstToken.Known() })
	for _, stretch := range c.Stretches {
		if hasToken {
			what, times = "first token", append(times, stretch.FirstToken)
		} else {
			what, times = "p50", append(times, stretch.Length)
		}
	}
	return what, times
}

// failuresOf counts the failed calls by their kind and cause.
func failuresOf(r *analysis.Run) string {
	type failure struct{ noun, cause string }
	counts := map[failure]int{}
	for _, c := range r.Calls {
		if c.Has(span.Failed) && !c.Has(span.Unfinished) {
			counts[failure{nounOf(c.Node), c.ErrorType()}]++
		}
	}
	var texts []string
	for _, f := range slices.SortedFunc(maps.Keys(counts), func(a, b failure) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a.noun, b.noun), cmp.Compare(a.cause, b.cause))
	}) {
		var cause phrases
		cause.add(f.cause != names.ErrorOther, screen.Clip(f.cause, 32))
		texts = append(texts, words.Count(counts[f], f.noun)+bracketed(cause))
	}
	return words.List(texts, 3)
}

func nounOf(call *tree.Node) string {
	switch {
	case call.Name == names.CallHandshake:
		return names.CallHandshake
	case call.Kind == work.HTTPCall:
		return "request"
	}
	return call.Kind.String() + " call"
}
