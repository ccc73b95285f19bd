package findings

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// A reasoning token takes as long to generate as any other. So reasoning has the same
// share of a call's generation as of its output tokens.

// leastReasoning is how many reasoning tokens a call must average. Fewer take
// too little time to explain a slow call, whatever their share.
const leastReasoning = 50

// reasoning reports where most of what the models generate is reasoning.
func (s subject) reasoning() Finding {
	var calls, reasoning, output int64
	var spent time.Duration
	for i, c := range s.Calls {
		if c.Kind != work.ModelCall || !c.Facts().OutputTokens.Known() {
			continue
		}
		all := c.Facts().OutputTokens.N()
		thought := min(c.Facts().ReasoningTokens.N(), all)
		output = plus(output, all)
		if thought == 0 {
			continue
		}
		calls++
		reasoning = plus(reasoning, thought)
		// Reasoning that is shown comes in the stream. Where the stream is the
		// shorter part, it was done in silence before the first token.
		r := newRequest(s.Calls, i)
		generating := r.stream()
		if generating < r.wait() {
			generating += r.wait()
		}
		spent = plus(spent, scale(generating, ratio(thought, all)))
	}
	stake := s.wallTime(spent)
	if ratio(reasoning, output) < ownsShare || reasoning < calls*leastReasoning || !s.hasShare(stake, largeShare) {
		return Finding{}
	}
	return Finding{
		Stake: stake,
		Text: fmt.Sprintf("%s of %s, %s, were reasoning. By that share it took up to %s.",
			words.Number(reasoning), words.Count(output, "output token"), words.Share(reasoning, output), s.ofActive(stake)),
		Next:   "lower the reasoning effort or the thinking budget, and check that the answers hold",
		NotYet: "shorten the prompt",
	}
}
