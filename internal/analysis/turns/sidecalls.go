package turns

import (
	"slices"
	"sort"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// A side call is one that the agent makes for itself, and that no prompt led to: a title,
// a choice of model, a prewarm or a check of the quota. Alone it would pass for a short turn.

// evidence is what a command's pieces show of how the agent was used.
type evidence struct {
	mainModels map[string]bool // those of the pieces that have a tool or a local stage
	oneUser    bool            // no two such pieces overlap, as they would in a service
	continued  map[uint64]bool // the ids of the requests that a later one continues
	terminal   bool            // the agent held one
}

func (c command) evidenceOf(pieces []*piece) evidence {
	e := evidence{
		mainModels: map[string]bool{}, continued: map[uint64]bool{}, oneUser: true, terminal: len(c.terminal) > 0,
	}
	var lastEnd int64
	for _, p := range pieces {
		for _, step := range p.steps {
			facts := c.nodes[step].Facts()
			if facts.Prompt != nil {
				e.continued[facts.Prompt.Continues] = true
			}
			if p.local > 0 && c.nodes[step].Kind == work.ModelCall {
				e.mainModels[facts.Model] = true
			}
		}
		if p.local > 0 {
			e.oneUser, lastEnd = e.oneUser && p.Start >= lastEnd, max(lastEnd, p.End)
		}
	}
	return e
}

// separateSideCalls tells the pieces that a prompt led to from the others.
func (c command) separateSideCalls(pieces []*piece) (prompts, sideCalls []*piece) {
	e := c.evidenceOf(pieces)
	for _, p := range pieces {
		if c.isSideCall(p, e) {
			sideCalls = append(sideCalls, p)
		} else {
			prompts = append(prompts, p)
		}
	}
	return prompts, sideCalls
}

func (c command) isSideCall(p *piece, e evidence) bool {
	hasMainLoop := len(e.mainModels) > 0
	// In a service, whatever has a span around it is some user's request.
	mayBeRequest := p.wrapped && (!hasMainLoop || !e.oneUser)
	switch {
	case p.last == nil: // It has only plain HTTP requests.
		name := c.nodes[p.steps[0]].Name
		return !mayBeRequest || name == names.CallHandshake || name == names.CallPrewarm
	case p.local > 0, p.wrapped && p.models > 1, mayBeRequest:
		return false
	case hasMainLoop:
		return !offersTools(p.last, e.mainModels)
	}
	// With no tools anywhere, only a conversation or a person shows a new prompt.
	prompt := p.last.Facts().Prompt
	inConversation := prompt != nil && (prompt.Continues != 0 || e.continued[p.last.ID])
	return !e.terminal && !inConversation
}

// offersTools reports whether a call is like those of the agent's main loop. Where
// its request was not seen, its model has to tell.
func offersTools(call *tree.Node, mainModels map[string]bool) bool {
	prompt := call.Facts().Prompt
	if prompt == nil {
		return mainModels[call.Facts().Model]
	}
	return slices.ContainsFunc(prompt.Parts, func(part span.PromptPart) bool { return part.Part == work.PartTools })
}

// attach gives a side call to the prompt that it ran in, or else to the one that less of a
// person's time parts it from. A model call lengthens that turn, unless a person came between.
//
//	work   |quota|     a person     |title||model|tool|model|
//	turn                            |-----------------------|    both are its calls
func (c command) attach(side *piece, prompts []*piece) {
	next := sort.Search(len(prompts), func(i int) bool { return prompts[i].Start > side.Start })
	prompt := prompts[min(next, len(prompts)-1)]
	if next > 0 {
		before := prompts[next-1]
		if side.Start < before.End || c.quiet(before.End, side.Start) < c.quiet(side.End, prompt.Start) {
			prompt = before
		}
	}
	if side.models == 0 || c.quiet(prompt.End, side.Start)+c.quiet(side.End, prompt.Start) > maxQuiet {
		side.Interval = prompt.Interval
	}
	prompt.merge(side)
}
