package analysis

import (
	"fmt"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// noteUnknown says why some calls lack a figure.
func (r *Run) noteUnknown() {
	var uncounted, unanswered int
	for _, c := range r.Calls {
		switch facts := c.Facts(); {
		case c.Kind == work.ModelCall && c.Has(span.UsageUnasked) && !facts.InputTokens.Known():
			uncounted++
		case c.IsInferredTool() && facts.AskedBy != 0 && facts.AnsweredBy == 0 && !c.Has(span.Unfinished):
			unanswered++
		}
	}
	if uncounted > 0 {
		r.note(fmt.Sprintf("The tokens of %s are unknown, as the client did not ask for them. A streamed chat completion "+
			`has them only if its request says "stream_options": {"include_usage": true}.`,
			words.Count(uncounted, "model call")))
	}
	if unanswered > 0 {
		r.note(fmt.Sprintf("The last reply asked for %s that no request answered: counted, but with no time.",
			words.Count(unanswered, "tool call")))
	}
}
