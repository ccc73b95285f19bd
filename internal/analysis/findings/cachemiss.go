package findings

import (
	"fmt"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/words"
)

// A call that continues a conversation repeats the last prompt, which a server's cache
// can skip up to the first byte that differs. What it could have skipped and did not is
// paid for again. cachereuse.go finds those misses, cachecause.go says why they happened,
// and cachetime.go what time they cost.
//
//	earlier  |tools|system|history|
//	this     |tools|sys*em|history|new|
//	                   |---------|       paid for again

const (
	// leastPaidAgain is how many tokens the misses must add up to, and
	// paidAgainShare their share of all that the server worked through.
	leastPaidAgain = 1024
	paidAgainShare = 0.2
	// Or else they must have cost leastWasted, and wastedShare of all calls.
	leastWasted = price.PerDollar / 2
	wastedShare = 0.02
)

// cacheMiss reports where prompts that a cache could have held were worked through again.
func (s subject) cacheMiss() Finding {
	reuse := s.findReuse()
	var paidAgain, bytesLost int64
	var hasFigures bool
	var wasted maybe.Int
	for _, m := range reuse.misses {
		paidAgain, bytesLost = plus(paidAgain, m.tokens), plus(bytesLost, m.bytes)
		if m.Facts().CachedTokens.Known() {
			wasted = wasted.Plus(s.Prices.OfMiss(timeline.Priced(m.Node), m.tokens))
		}
		hasFigures = hasFigures || m.Facts().CachedTokens.Known()
	}
	isCostly := wasted.N() >= leastWasted && ratio(wasted.N(), s.Cost.N()) >= wastedShare
	if !isCostly && (paidAgain < leastPaidAgain || ratio(paidAgain, reuse.worked) < paidAgainShare) {
		return Finding{}
	}
	what := "The prompt cache missed"
	if !hasFigures {
		what = "The prompt could not be reused"
	}
	why, next := s.describeCauses(reuse.misses)
	f := Finding{Next: next, Cost: wasted, Text: fmt.Sprintf("%s in %d of %s, first in %s%s.",
		what, len(reuse.misses), words.Count(reuse.calls, "call"), s.place(reuse.misses[0].request), why)}
	for _, m := range reuse.misses {
		f.Evidence.Calls = append(f.Evidence.Calls, m.index)
	}
	if hasFigures {
		f.Text += fmt.Sprintf(" %s were paid for again", words.Count(paidAgain, "token"))
		if wasted.Known() {
			f.Text += " (" + words.Money(wasted) + ")"
		}
	} else {
		f.Text += " The server gives no cache figures, but any cache would lose " + words.Bytes(bytesLost)
	}

	lost, shown := reuse.timeLost(s.peers)
	switch {
	case !hasFigures || !shown || s.Mock:
		f.Text += "."
		lost = reuse.mostTimeLost()
	case lost < noise:
		f.Text += ", though those calls were no slower."
	default:
		f.Text += fmt.Sprintf(", which lost about %s.", words.Time(lost))
	}
	f.Stake = s.wallTime(lost)
	if s.hasShare(f.Stake, notableShare) {
		f.NotYet = "buy a faster model"
	}
	return f
}
