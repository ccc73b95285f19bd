package turns

import (
	"slices"
	"sort"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// An aside is a call that the agent makes for itself, and that no prompt led to: a title, a
// choice of model, a prewarm or a check of the quota. Alone it would pass for a short turn.

// mainLoop is what the pieces show of how the agent was used.
type mainLoop struct {
	models    map[string]bool // those of the pieces that have a tool or a local stage
	oneUser   bool            // no two such pieces overlap, as they would in a service
	continued map[uint64]bool // the ids of the requests that a later one continues
}

func (f *finder) mainLoopOf(pieces []*piece) mainLoop {
	m := mainLoop{models: map[string]bool{}, continued: map[uint64]bool{}, oneUser: true}
	var lastEnd int64
	for _, p := range pieces {
		if p.whole {
			continue
		}
		for _, step := range p.steps {
			facts := f.nodes[step].Facts()
			if facts.Prompt != nil {
				m.continued[facts.Prompt.Continues] = true
			}
			if p.local > 0 && f.nodes[step].Kind == work.ModelCall {
				m.models[facts.Model] = true
			}
		}
		if p.local > 0 {
			m.oneUser, lastEnd = m.oneUser && p.Start >= lastEnd, max(lastEnd, p.End)
		}
	}
	return m
}

// placeAsides tells the asides that do not say so from the turns, and gives all of them to a turn.
func (f *finder) placeAsides(begun, asides []*piece) (turns []*piece) {
	m := f.mainLoopOf(begun)
	for _, p := range begun {
		if f.isUnlikeMainLoop(p, m) {
			asides = append(asides, p)
		} else {
			turns = append(turns, p)
		}
	}
	// Outside run, a program's own span is all of its turn, and takes in no other call.
	hosts := slices.DeleteFunc(slices.Clone(turns), func(p *piece) bool { return p.whole })
	asides = unmerged(asides)
	if len(hosts) > 0 {
		for _, aside := range asides {
			f.attach(aside, hosts)
		}
		return unmerged(turns)
	}
	// Nothing tells these calls apart, so the program as a whole was the prompt.
	var all *piece
	for _, p := range asides {
		if all == nil || f.root == tree.None && f.isForgotten(p, all) {
			all, turns = p, append(turns, p)
		} else {
			all.merge(p)
		}
	}
	return unmerged(turns)
}

func (f *finder) isUnlikeMainLoop(p *piece, m mainLoop) bool {
	hasMainLoop := len(m.models) > 0
	// In a service, whatever has a span around it is some user's request.
	mayBeRequest := p.wrapped && (!hasMainLoop || !m.oneUser)
	switch {
	case p.whole, p.prompt != nil, p.local > 0, p.models > 1, mayBeRequest:
		return false
	case p.last == nil:
		return true
	case p.last.Has(span.Compaction):
		return false
	}
	prompt := p.last.Facts().Prompt
	switch {
	case hasMainLoop && prompt != nil:
		return !hasTools(prompt)
	case hasMainLoop: // Where its request was not seen, its model has to tell.
		return !m.models[p.last.Facts().Model]
	}
	// With no tools anywhere, only a conversation or a person shows a new prompt.
	inConversation := prompt != nil && (prompt.Continues != 0 || m.continued[p.last.ID])
	return len(f.terminal) == 0 && !inConversation
}

// attach gives an aside to the turn that it ran in, or else to the one that less of a person's
// time parts it from. A model call lengthens that turn, unless a person came between, or it says
// that nobody waits for it.
//
//	work   |quota|     a person     |route||model|tool|model|
//	turn                            |-----------------------|    both are its calls
func (f *finder) attach(aside *piece, turns []*piece) {
	next := sort.Search(len(turns), func(i int) bool { return turns[i].Start > aside.Start })
	turn := turns[min(next, len(turns)-1)]
	if next > 0 {
		before := turns[next-1]
		if aside.Start < before.End || f.quiet(before.End, aside.Start) < f.quiet(aside.End, turn.Start) {
			turn = before
		}
	}
	personBetween := f.quiet(turn.End, aside.Start)+f.quiet(aside.End, turn.Start) > maxQuiet
	isAwaited := aside.models > 0 || f.root == tree.None && f.nodes[aside.steps[0]].IsBare()
	if !isAwaited || personBetween || f.isForgotten(aside, turn) || f.isForgotten(turn, aside) {
		aside.Interval = turn.Interval
	}
	aside.prompt = nil
	turn.merge(aside)
}
