package compare

import (
	"fmt"
	"slices"

	"github.com/aclements/go-moremath/stats"

	"github.com/stagebar/stagebar/internal/words"
)

// farSlower is how many times the slowest old turn a new one must take, to be no noise.
const farSlower = 2

// pastLimitWithSlowest says how a limit is broken once the slowest turns count in full, or
// nothing. The means cap those, so that the test can see a small change in all the others.
// But a few turns can hold most of a run's time, and no test can judge so few. They break
// a limit if they are far slower than any old turn, or add to a change that is no noise.
// isSure is false where it all rests on one turn, which may have been stuck by chance.
func (d *Diff) pastLimitWithSlowest(m measure, c Change, limit Limit) (reason string, isSure bool) {
	if !d.basis.ofTurns || m.kind == tailKind {
		return "", false
	}
	before, after := valuesOf(d.basis.before, m), valuesOf(d.basis.after, m)
	slowest, meanBefore, meanAfter := slices.Max(before), stats.Mean(before), stats.Mean(after)
	allowed := max(meanBefore*limit.Percent/100, leastChange)
	far, excess := 0, 0.0
	for _, value := range after {
		if value > farSlower*slowest {
			far, excess = far+1, excess+(value-slowest)/float64(len(after))
		}
	}
	isSlower := c.Significant && *c.Delta > 0
	if meanAfter-meanBefore <= allowed || !isSlower && excess <= allowed {
		return "", false
	}
	reason = fmt.Sprintf("with the slowest turns in full, %s went from %s to %s a turn, which is past the limit of %g%%",
		c.Name, m.format(meanBefore), m.format(meanAfter), limit.Percent)
	if far > 0 {
		reason += fmt.Sprintf(" (%s took up to %s, where the slowest had taken %s)",
			words.Count(far, "turn"), m.format(slices.Max(after)), m.format(slowest))
	}
	return reason, isSlower || far > 1
}
