package repair

import (
	"cmp"
	"slices"
	"sort"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// joinPrompts joins the pieces that belong to one prompt, and returns the prompts by start.
func (c command) joinPrompts(pieces []*piece) []*piece {
	c.joinLinked(pieces)
	pieces = c.joinFragments(wholes(pieces))
	prompts, asides := c.separateAsides(pieces)
	if len(prompts) == 0 {
		// Nothing tells these calls apart, so the command as a whole was the prompt.
		for _, p := range asides[min(1, len(asides)):] {
			asides[0].take(p)
		}
		return wholes(asides)
	}
	for _, aside := range asides {
		c.attach(aside, prompts)
	}
	return wholes(prompts)
}

// wholes returns the pieces that no other has taken in, by start.
func wholes(pieces []*piece) []*piece {
	pieces = slices.DeleteFunc(pieces, func(p *piece) bool { return p.joined != nil })
	slices.SortStableFunc(pieces, func(a, b *piece) int { return cmp.Compare(a.Start, b.Start) })
	return pieces
}

// joinLinked joins the call that asked for a tool with the call that answered it.
func (c command) joinLinked(pieces []*piece) {
	byID := map[callID]*piece{}
	for _, p := range pieces {
		for _, step := range p.steps {
			for _, n := range c.nodes[step : c.nodes[step].Last+1] {
				byID[n.ID] = p
			}
		}
	}
	delete(byID, 0)
	for i := range c.nodes {
		n := &c.nodes[i]
		// Where the agent timed the tools itself, the link is on the call that answers.
		if !n.Has(span.Inferred) && n.Facts().AskedBy == 0 {
			continue
		}
		var chain *piece
		for _, id := range []callID{n.Facts().AskedBy, n.ID, n.Facts().AnsweredBy} {
			if byID[id] == nil {
				continue
			}
			p := byID[id].whole()
			chain = cmp.Or(chain, p)
			// If a person declines a tool, the request that says so comes with the next prompt.
			declined := !n.IsInferredTool() && c.quiet(chain.End, p.Start) > maxQuiet
			if p != chain && !declined {
				chain.take(p)
			}
		}
	}
}

// joinFragments joins what no link does, by its place in time.
func (c command) joinFragments(pieces []*piece) []*piece {
	var recent []*piece // the last is the one that was last added to
	for _, p := range pieces {
		if p.last == nil {
			continue
		}
		host := p
		for at, earlier := range slices.Backward(recent) {
			if c.continues(p, earlier) {
				earlier.take(p)
				host, recent = earlier, slices.Delete(recent, at, at+1)
				break
			}
		}
		recent = append(recent[max(0, len(recent)-maxHosts):], host)
	}
	return wholes(pieces)
}

// continues reports whether p is more of the same prompt as an earlier piece.
func (c command) continues(p, earlier *piece) bool {
	last := earlier.last
	switch {
	case !p.wrapped && c.runsInTool(p, earlier):
		return true
	case p.models == 0:
		// Tools in a trace of their own follow the reply that asked for them, however
		// long an approval took.
		asked := last.Facts().ToolsAsked
		mayAsk := !asked.Known() || p.Start < last.End
		return asked.N() > 0 || !earlier.wrapped && (mayAsk || !p.wrapped)
	case !p.wrapped && last.Has(span.Failed) && triesAgain(&c.nodes[slices.MinFunc(p.steps, c.earlierStart)], last):
		return true
	case !expectsMore(last) || p.Start+p.last.Slop() < last.End:
		return false
	}
	// A turn with its own span may well end with a tool or a stage, such as apply.
	return (!p.wrapped && !earlier.wrapped || c.endsUnanswered(earlier)) && c.quiet(last.End, p.Start) <= maxQuiet
}

func (c command) earlierStart(a, b int32) int { return cmp.Compare(c.nodes[a].Start, c.nodes[b].Start) }

// runsInTool reports whether p lies within one of host's tools, as a sub-agent does.
func (c command) runsInTool(p, host *piece) bool {
	return p.End < host.End && slices.ContainsFunc(host.steps, func(step int32) bool {
		n := &c.nodes[step]
		return n.Kind == work.ToolCall && n.Start <= p.Start && p.End <= n.End
	})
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

// separateAsides picks out the calls that no prompt led to: a title, a choice of
// model, a prewarm or a check of the quota.
func (c command) separateAsides(pieces []*piece) (prompts, asides []*piece) {
	mainModels := map[string]bool{}
	continued := map[callID]bool{}
	oneUser, lastEnd := true, int64(0)
	for _, p := range pieces {
		for _, step := range p.steps {
			facts := c.nodes[step].Facts()
			if facts.Prompt != nil {
				continued[facts.Prompt.Continues] = true
			}
			if p.local > 0 && c.nodes[step].Kind == work.ModelCall {
				mainModels[facts.Model] = true
			}
		}
		if p.local > 0 {
			oneUser, lastEnd = oneUser && p.Start >= lastEnd, max(lastEnd, p.End)
		}
	}

	for _, p := range pieces {
		var aside bool
		switch {
		case p.last == nil:
			name := c.nodes[p.steps[0]].Name
			aside = !p.wrapped || len(mainModels) > 0 && oneUser || name == names.CallHandshake || name == names.CallPrewarm
		case p.local > 0 || p.models > 1 && p.wrapped:
		case len(mainModels) > 0 && (oneUser || !p.wrapped):
			aside = !offersTools(p.last, mainModels)
		case !p.wrapped:
			// With no tools anywhere, only a conversation or a person shows a new prompt.
			prompt := p.last.Facts().Prompt
			aside = len(c.terminal) == 0 && (prompt == nil || prompt.Continues == 0 && !continued[p.last.ID])
		}
		if aside {
			asides = append(asides, p)
		} else {
			prompts = append(prompts, p)
		}
	}
	return prompts, asides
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

// attach gives an aside to the prompt that it ran in or led up to. It lengthens that
// turn, unless a person's time lies between them.
func (c command) attach(aside *piece, prompts []*piece) {
	next := sort.Search(len(prompts), func(i int) bool { return prompts[i].Start > aside.Start })
	host := prompts[min(next, len(prompts)-1)]
	if next > 0 {
		before := prompts[next-1]
		if aside.Start < before.End || c.quiet(before.End, aside.Start) < c.quiet(aside.End, host.Start) {
			host = before
		}
	}
	if aside.models == 0 || c.quiet(host.End, aside.Start)+c.quiet(aside.End, host.Start) > maxQuiet {
		aside.Interval = host.Interval
	}
	host.take(aside)
}
