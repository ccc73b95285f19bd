package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/rank"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// Callee sums up the calls to one model, tool or server. Its times are in
// nanoseconds, and are of the calls' whole lengths, however many ran at once.
type Callee struct {
	Name            string
	Kind            work.Kind
	Calls           int
	Total, P50, P95 maybe.Int
	Inferred        bool // some lengths are upper bounds
	Together        int  // the calls that cannot be told from others, and give no percentile

	// The rest is for models.

	FirstToken     maybe.Int // the median
	TokensASecond  maybe.Int // while streaming
	Cached, Reason Fraction  // of the input, and of the output
	Stretches      []Stretch // how the calls changed over the run, if they are many enough

	timed   []int32    // the nodes of the calls that give a percentile
	lastSet span.Links // of the tools that were asked for together
}

// Fraction is a part of a whole, counted over the calls that reported both.
type Fraction struct{ Part, Whole int64 }

func (f *Fraction) add(part, whole maybe.Int) {
	if part.Known() && whole.Known() {
		f.Part, f.Whole = f.Part+part.N(), f.Whole+whole.N()
	}
}

// Stretch has the medians of some consecutive calls.
type Stretch struct{ Length, FirstToken, InputTokens maybe.Int }

// A model's calls are cut into this many stretches, if each then has leastInStretch.
const (
	stretches      = 4
	leastInStretch = 3
)

// CallName returns what to call a call: a tool by its name, and a request by the
// name that the user gave it, else its model, else its server. What only prepares
// a WebSocket keeps its own name, so that it is not taken for a call to the model.
func CallName(call *tree.Node) string {
	if call.Kind == work.ToolCall && call.Name != "" ||
		call.Name == names.CallHandshake || call.Name == names.CallPrewarm {
		return call.Name
	}
	return call.Callee()
}

// IsToolsRequest reports whether a call is a plain request that a tool made, and so that tool at work.
func IsToolsRequest(call *tree.Node) bool {
	return call.Kind == work.HTTPCall && call.Stage != work.Wire
}

// OmitsReasoning reports whether a call's output tokens are too few, by an unknown amount of reasoning.
func OmitsReasoning(call *tree.Node) bool {
	return call.Has(span.OmitsReasoning) && !call.Facts().ReasoningTokens.Known()
}

// Callees returns those that took the longest in all, at most that many, and how many there are.
func (r *Run) Callees(most int) (callees []*Callee, count int) {
	type key struct {
		kind work.Kind
		name string
	}
	all := map[key]*Callee{}
	for _, c := range r.Calls {
		if IsToolsRequest(c.Node) {
			continue
		}
		k := key{c.Kind, CallName(c.Node)}
		callee := all[k]
		if callee == nil {
			callee = &Callee{Name: k.name, Kind: k.kind}
			all[k] = callee
		}
		callee.add(c)
	}
	for _, callee := range all {
		callees = rank.Keep(callees, callee, most, func(a, b *Callee) int {
			return cmp.Or(cmp.Compare(b.Total.N(), a.Total.N()), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
		})
	}
	// Only now is it known whose calls are worth listing, and how many they are.
	for _, callee := range callees {
		callee.timed = make([]int32, 0, callee.Calls)
	}
	for _, c := range r.Calls {
		if IsToolsRequest(c.Node) || c.Together || c.Has(span.Unfinished) {
			continue
		}
		if callee := all[key{c.Kind, CallName(c.Node)}]; callee.timed != nil {
			callee.timed = append(callee.timed, c.Index)
		}
	}
	for _, callee := range callees {
		callee.measure(r.Nodes)
	}
	return callees, len(all)
}

func (c *Callee) add(call timeline.Call) {
	c.Calls++
	c.Inferred = c.Inferred || call.Has(span.Inferred)
	// Tools that were asked for together share one stretch, which counts once.
	if !call.Together || call.Facts().Links != c.lastSet {
		c.Total = c.Total.Plus(lengthOf(call.Node))
	}
	if call.Together {
		c.Together++
		c.lastSet = call.Facts().Links
	}
}

// measure sets the figures that come from the calls whose lengths are known.
func (c *Callee) measure(nodes []tree.Node) {
	calls, values := c.timed, make([]int64, 0, len(c.timed))
	sortedKnown := func(calls []int32, measure func(*tree.Node) maybe.Int) []int64 {
		values = values[:0]
		for _, call := range calls {
			if value := measure(&nodes[call]); value.Known() {
				values = append(values, value.N())
			}
		}
		slices.Sort(values)
		return values
	}
	median := func(calls []int32, measure func(*tree.Node) maybe.Int) maybe.Int {
		return percentile(sortedKnown(calls, measure), 50)
	}

	lengths := sortedKnown(calls, lengthOf)
	c.P50, c.P95 = percentile(lengths, 50), percentile(lengths, 95)
	if c.Kind != work.ModelCall {
		return
	}
	c.FirstToken = median(calls, firstToken)
	var streamed, seconds float64
	for _, call := range calls {
		facts := nodes[call].Facts()
		c.Cached.add(facts.CachedTokens, facts.InputTokens)
		c.Reason.add(facts.ReasoningTokens, facts.OutputTokens)
		tokens, stream := streamedTokens(&nodes[call])
		streamed, seconds = streamed+float64(tokens), seconds+stream.Seconds()
	}
	if seconds > 0 {
		c.TokensASecond = maybe.Of(int64(streamed/seconds + 0.5))
	}
	if len(calls) < stretches*leastInStretch {
		return
	}
	for i := range stretches {
		some := calls[i*len(calls)/stretches : (i+1)*len(calls)/stretches]
		c.Stretches = append(c.Stretches,
			Stretch{median(some, lengthOf), median(some, firstToken), median(some, inputTokens)})
	}
}

// leastStream is the shortest stream that says anything of the speed of decoding.
// A quicker one was generated beforehand, and came in one piece.
const leastStream = 5 * time.Millisecond

// streamedTokens returns the tokens that came after a call's first, and how long
// they took. Both are 0 where that is unknown.
func streamedTokens(call *tree.Node) (tokens int64, stream time.Duration) {
	facts, wait := call.Facts(), time.Duration(firstToken(call).N())
	tokens, stream = facts.OutputTokens.N(), call.Length()-wait
	if !firstToken(call).Known() || tokens == 0 || stream < leastStream ||
		call.Has(span.NotStreamed) || OmitsReasoning(call) {
		return 0, 0
	}
	// A reply that was mostly reasoning, and mostly waiting, was reasoned in silence.
	if facts.ReasoningTokens.N() > tokens/2 && stream < wait {
		tokens = max(tokens-facts.ReasoningTokens.N(), 0)
	}
	return tokens, stream
}

func lengthOf(call *tree.Node) maybe.Int    { return maybe.Of(call.Length()) }
func firstToken(call *tree.Node) maybe.Int  { return call.Facts().Until(work.FirstToken) }
func inputTokens(call *tree.Node) maybe.Int { return call.Facts().InputTokens }

func percentile(sorted []int64, percent int) maybe.Int {
	if len(sorted) == 0 {
		return maybe.Int{}
	}
	return maybe.Of(rank.Percentile(sorted, percent))
}
