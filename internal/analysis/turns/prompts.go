package turns

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/repair"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// maxRecent bounds the search for the piece that another continues, in a busy service.
const maxRecent = 256

// joinPrompts joins the pieces that belong to one prompt, and returns the prompts by start.
func (c command) joinPrompts(pieces []*piece) []*piece {
	c.joinByLinks(pieces)
	prompts, sideCalls := c.separateSideCalls(c.joinByTime(unmerged(pieces)))
	if len(prompts) == 0 {
		// Nothing tells these calls apart, so the command as a whole was the prompt.
		for _, p := range sideCalls[min(1, len(sideCalls)):] {
			sideCalls[0].merge(p)
		}
		return unmerged(sideCalls)
	}
	for _, side := range sideCalls {
		c.attach(side, prompts)
	}
	return unmerged(prompts)
}

// unmerged returns the pieces that have not been merged into another, by start.
func unmerged(pieces []*piece) []*piece {
	pieces = slices.DeleteFunc(pieces, func(p *piece) bool { return p.mergedInto != nil })
	slices.SortStableFunc(pieces, func(a, b *piece) int { return cmp.Compare(a.Start, b.Start) })
	return pieces
}

// joinByLinks joins the call that asked for a tool, the tool, and the call that answered it.
//
//	|--model--|--tool--|--model--|
//	  AskedBy            AnsweredBy
func (c command) joinByLinks(pieces []*piece) {
	bySpanID := map[uint64]*piece{}
	for _, p := range pieces {
		for _, step := range p.steps {
			for i := step; i <= c.nodes[step].Last; i++ {
				bySpanID[c.nodes[i].ID] = p
			}
		}
	}
	delete(bySpanID, 0)
	for i := range c.nodes {
		n := &c.nodes[i]
		// Where the agent timed the tools itself, the link is on the call that answers.
		if !n.Has(span.Inferred) && n.Facts().AskedBy == 0 {
			continue
		}
		var chain *piece
		for _, id := range []uint64{n.Facts().AskedBy, n.ID, n.Facts().AnsweredBy} {
			if bySpanID[id] == nil {
				continue
			}
			p := bySpanID[id].whole()
			chain = cmp.Or(chain, p)
			// If a person declines a tool, the request that says so comes with the next prompt.
			declined := !n.IsInferredTool() && c.quiet(chain.End, p.Start) > maxQuiet
			if p != chain && !declined {
				chain.merge(p)
			}
		}
	}
}

// joinByTime joins what no link does: each piece to the most recent one that it continues.
func (c command) joinByTime(pieces []*piece) []*piece {
	var recent []*piece // the last is the one that was last added to
	for _, p := range pieces {
		if p.last == nil { // Plain HTTP requests say nothing of a conversation.
			continue
		}
		grown := p
		for at, earlier := range slices.Backward(recent) {
			if c.continues(p, earlier) {
				earlier.merge(p)
				grown, recent = earlier, slices.Delete(recent, at, at+1)
				break
			}
		}
		recent = append(recent[max(0, len(recent)-maxRecent):], grown)
	}
	return unmerged(pieces)
}

// continues reports whether p is more of the same prompt as an earlier piece.
func (c command) continues(p, earlier *piece) bool {
	switch {
	case !p.wrapped && c.runsInTool(p, earlier):
		return true
	case p.models == 0:
		return areToolsOf(p, earlier)
	case !p.wrapped && repair.TriesAgain(c.firstStep(p), earlier.last):
		return true
	}
	return c.sendsResultsOf(p, earlier)
}

// runsInTool reports whether p lies within one of earlier's tools, as a sub-agent does.
//
//	earlier  |model|--------tool--------|model|
//	p                |model|tool|model|
func (c command) runsInTool(p, earlier *piece) bool {
	return p.End < earlier.End && slices.ContainsFunc(earlier.steps, func(step int32) bool {
		n := &c.nodes[step]
		return n.Kind == work.ToolCall && n.Start <= p.Start && p.End <= n.End
	})
}

// areToolsOf reports whether p, which has no model call, is the tools that earlier asked for.
// Gemini CLI runs them in a trace of their own, however long after an approval.
//
//	earlier  |model|
//	p                . . . . |tool|
func areToolsOf(p, earlier *piece) bool {
	asked := earlier.last.Facts().ToolsAsked
	switch {
	case asked.N() > 0:
		return true
	case earlier.wrapped: // Its tools would be in its own span.
		return false
	}
	mayHaveAsked := !asked.Known() || p.Start < earlier.last.End
	return mayHaveAsked || !p.wrapped
}

// sendsResultsOf reports whether p is the model call that goes on from earlier's tools.
//
//	earlier  |model|tool|
//	p                     |model|
func (c command) sendsResultsOf(p, earlier *piece) bool {
	last := earlier.last
	if !expectsMore(last) || p.Start+p.last.Slop() < last.End {
		return false
	}
	// A turn with its own span may well end with a tool or a stage, such as apply. Then
	// only its last reply can tell that it is not over.
	unfinished := !p.wrapped && !earlier.wrapped || c.endsUnanswered(earlier)
	return unfinished && c.quiet(last.End, p.Start) <= maxQuiet
}

func (c command) firstStep(p *piece) *tree.Node {
	return &c.nodes[slices.MinFunc(p.steps, func(a, b int32) int {
		return cmp.Compare(c.nodes[a].Start, c.nodes[b].Start)
	})]
}

// endsUnanswered reports whether a piece's last reply is known to have asked for tools.
func (c command) endsUnanswered(p *piece) bool {
	var last *tree.Node
	for _, step := range p.steps {
		if n := &c.nodes[step]; n.Kind == work.ModelCall && (last == nil || n.End > last.End) {
			last = n
		}
	}
	return last != nil && last.Facts().ToolsAsked.N() > 0
}
