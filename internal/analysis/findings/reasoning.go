package findings

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// A reasoning token takes as long to generate as any other. So reasoning has the same
// share of a call's generation as of its output tokens.

// leastReasoning is how many reasoning tokens a call must average. Fewer take
// too little time to explain a slow call, whatever their share.
const leastReasoning = 50

// thinkingTime returns how long a call's reasoning took: by a log's stamps, or else by its tokens.
func thinkingTime(r request) time.Duration {
	facts := r.Facts()
	if facts.Thinking.Known() || facts.ReasoningTokens.N() == 0 {
		return min(time.Duration(facts.Thinking.N()), r.Length())
	}
	// Reasoning that is shown comes in the stream. Where the stream is the
	// shorter part, it was done in silence before the first token.
	generating := r.stream()
	if generating < r.wait() {
		generating += r.wait()
	}
	// Some servers begin the reasoning's block, and are then silent until it is done.
	return max(scale(generating, min(ratio(facts.ReasoningTokens.N(), facts.OutputTokens.N()), 1)), silentThinking(r))
}

func silentThinking(r request) time.Duration {
	if r.Facts().ReasoningTokens.N() <= r.output()/2 {
		return 0
	}
	return longestGap(r)
}

// reasoning reports where most of what the models generate is reasoning.
func (s subject) reasoning() Finding {
	var calls, reasoning, output int64
	var spent, all time.Duration
	var thinkers []request
	for _, r := range requestsOf(s.Calls, func(c timeline.Call) bool { return c.Kind == work.ModelCall }) {
		written := r.Facts().OutputTokens.N()
		thought := min(r.Facts().ReasoningTokens.N(), written)
		output, reasoning = plus(output, written), plus(reasoning, thought)
		spent, all = plus(spent, thinkingTime(r)), plus(all, r.Length())
		if thinkingTime(r) > 0 {
			thinkers = append(thinkers, r)
		}
		if thought > 0 {
			calls++
		}
	}
	f := Finding{
		Stake: s.wallTime(spent), Next: s.agent().Effort + ", and check that the answers hold", NotYet: "shorten the prompt",
		Evidence: inCalls(thinkers...),
	}
	if s.ofCodingAgent() {
		f.weight = f.Stake / 2 // as for all of the model's time
	}
	switch {
	case !s.hasShare(f.Stake, largeShare):
	case ratio(reasoning, output) >= ownsShare && reasoning >= calls*leastReasoning:
		f.Text = fmt.Sprintf("%s of %s, %s, were reasoning. That took about %s.",
			words.Number(reasoning), words.Count(output, "output token"), words.Share(reasoning, output), s.ofActive(f.Stake))
	case reasoning == 0 && ratio(spent, all) >= ownsShare:
		f.Text = fmt.Sprintf("The model's thinking took about %s.", s.ofActive(f.Stake))
	}
	return f
}
