package turns

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/tolerance"
	"github.com/stagebar/stagebar/internal/model/work"
)

// An agent may end its reply while work that it started goes on. When that ends, the agent is
// told, and asks the model again. That is no new prompt, and the wait for it is the turn's.
//
//	agent       |model|tool|model|              |model|
//	its build             |--------------------|
//	turn        |-------------------------------------|
//	                             |-(background)-|

// wakeLag is how soon after its background work, or after its own, an agent takes up the news.
const wakeLag = int64(time.Second)

// launch is work that a piece left running.
type launch struct {
	piece *piece
	what  string
	ends  int64 // or, where that was not seen, when it began
	seen  bool
}

// launches are in the order of their ends.
type launches []launch

func (all *launches) add(l launch) {
	l.seen = true
	*all = slices.Insert(*all, all.endedBy(l.ends), l)
}

// endedBy returns how many had ended by a time.
func (all *launches) endedBy(at int64) int {
	return sort.Search(len(*all), func(i int) bool { return (*all)[i].ends > at })
}

// listLaunches finds the sub-agents, commands and processes that outlived the tools that began them.
func (f *finder) listLaunches(pieces []*piece) {
	var tools []launch // for the processes, which began in one of these
	for _, p := range pieces {
		for _, step := range p.steps {
			n := &f.nodes[step]
			if n.Kind != work.ToolCall || p.whole {
				continue
			}
			if len(f.background) > 0 {
				tools = append(tools, launch{piece: p, ends: n.Start})
			}
			if n.Has(span.Launches) {
				l := launch{piece: p, what: n.Facts().Command, ends: n.End}
				for i := step; i <= n.Last; i++ {
					l.ends = max(l.ends, f.nodes[i].End)
				}
				l.seen = l.ends > n.End
				f.launches = append(f.launches, l)
			}
		}
	}
	byEnd := func(a, b launch) int { return cmp.Compare(a.ends, b.ends) }
	slices.SortStableFunc(tools, byEnd)
	for _, process := range f.background {
		if begun := (*launches)(&tools).endedBy(process.Start); begun > 0 {
			f.launches = append(f.launches, launch{tools[begun-1].piece, process.Name, process.End, true})
		}
	}
	slices.SortStableFunc(f.launches, byEnd)
}

// wakesUp finds the turn whose background work a piece reports on.
func (f *finder) wakesUp(p *piece) verdict {
	ended := f.launches.endedBy(p.Start + tolerance.Skew)
	for _, l := range slices.Backward(f.launches[max(ended-maxRecent, 0):ended]) {
		owner := l.piece.merged()
		if !owner.begins || p.first == nil || p.whole || !isSameAgent(p, owner) {
			continue
		}
		// News that came before the agent's last request went along with that one.
		isNews := l.seen && l.ends > owner.lastAsked
		if p.first.Has(span.Notified) || isNews && p.Start-max(l.ends, owner.closes) < wakeLag {
			return verdict{follows: owner, wokenBy: &l}
		}
	}
	if p.first != nil && p.first.Has(span.Notified) && len(f.recent) > 0 {
		return verdict{follows: f.recent[len(f.recent)-1]}
	}
	return verdict{}
}

func isSameAgent(a, b *piece) bool {
	return a.prompt == nil || b.prompt == nil || a.prompt.Facts().Conversation == b.prompt.Facts().Conversation
}

// wait is a stretch in which a turn had nothing to do until its background work ended.
type wait struct {
	interval.Interval
	piece *piece
	what  string
}

// noteWaking notes the wait before a piece that background work has woken. If a person gave
// another prompt meanwhile, nobody was waiting.
func (f *finder) noteWaking(owner, woken *piece, what string) {
	owner.woken = true
	begins := woken.Start
	if woken.prompt != nil {
		begins = woken.prompt.Start
	}
	if f.latest == owner && owner.closes < begins {
		f.waits = append(f.waits, wait{interval.Interval{Start: owner.closes, End: begins}, owner, what})
	}
}
