package analysis

import (
	"cmp"
	"strconv"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// SubAgent is one conversation inside a turn.
type SubAgent struct {
	interval.Interval
	Time  time.Duration // less its waits for a person
	Type  string
	Turn  int32
	Nodes []int32 // of its model and tool calls
	// Calls are those to a model, and Counted those of them with a count of their output.
	Calls, Counted int
	Usage          work.Usage
	Cost           maybe.Int
	// Longest names the command, or else the tool, in which it spent the most time. It is empty if that was its model.
	Longest string
	// HeldUp is how long its turn had no other sub-agent, and no call of the main agent, to wait for.
	HeldUp time.Duration

	spent  map[string]time.Duration
	pauses []interval.Interval
}

// subAgentKey tells sub-agents apart: by the tool that they lie within, or else by what their calls say.
type subAgentKey struct {
	host         int32
	conversation string
}

// SubAgents returns the run's sub-agents, by start.
func (r *Run) SubAgents() []*SubAgent {
	var all []*SubAgent
	byKey := map[subAgentKey]*SubAgent{}
	ofCall := map[uint64]*SubAgent{} // by span id
	ofNode := map[int32]*SubAgent{}
	mainWork := map[int32][]interval.Interval{}
	for _, c := range r.Calls {
		key, isSub := r.subAgentOf(c)
		if c.Kind == work.ModelCall && isSub && byKey[key] == nil {
			// Where only the proxy saw it, its requests' history ties them together.
			if prompt := c.Facts().Prompt; key == (subAgentKey{tree.None, ""}) {
				key.conversation = strconv.FormatUint(c.ID, 10)
				if prompt != nil {
					byKey[key] = ofCall[prompt.Continues]
				}
			}
			if byKey[key] == nil {
				byKey[key] = &SubAgent{Interval: c.Interval(), Turn: c.Turn, spent: map[string]time.Duration{}}
				all = append(all, byKey[key])
			}
		}
		sub := cmp.Or(ofCall[c.Facts().AskedBy], byKey[key])
		switch {
		case sub != nil:
			sub.add(r.Nodes, c)
			ofNode[c.Index] = sub
			if c.Kind == work.ModelCall && c.ID != 0 {
				ofCall[c.ID] = sub
			}
		case c.Kind == work.ModelCall && !c.Has(span.Aside):
			mainWork[c.Turn] = append(mainWork[c.Turn], c.Interval())
		}
	}
	for i := range r.Nodes {
		if n := &r.Nodes[i]; n.Stage == work.Wait || n.Stage == work.Idle {
			if sub := cmp.Or(ofNode[int32(i)], ofNode[tree.Within(r.Nodes, n)]); sub != nil {
				sub.pauses = append(sub.pauses, n.Interval())
			}
		}
	}
	noteHeldUp(all, mainWork)
	return all
}

// subAgentOf returns the key of the sub-agent that a call would be of, and whether it is known to be of one.
func (r *Run) subAgentOf(c timeline.Call) (key subAgentKey, isSub bool) {
	switch {
	case c.Has(span.Aside):
		return subAgentKey{host: tree.None}, false
	case c.Within != tree.None && r.Nodes[c.Within].Kind == work.ToolCall && !r.Nodes[c.Within].Has(span.Polls):
		return subAgentKey{host: c.Within}, !c.Has(span.Compaction)
	}
	// A log puts one that no tool is known to have started under a span of its own.
	if c.Up != tree.None && r.Nodes[c.Up].Has(span.Agent) && r.Nodes[c.Up].Facts().SubAgentType != "" &&
		r.Nodes[c.Up].Up != tree.None {
		return subAgentKey{host: c.Up}, true
	}
	if !c.Has(span.SubAgent) {
		return subAgentKey{host: tree.None}, false
	}
	return subAgentKey{tree.None, c.Facts().Conversation}, true
}

func (s *SubAgent) add(nodes []tree.Node, c timeline.Call) {
	s.Start, s.End = min(s.Start, c.Start), max(s.End, c.End)
	s.Nodes = append(s.Nodes, c.Index)
	name := cmp.Or(c.Facts().Command, c.Name)
	if c.Kind == work.ModelCall {
		name = ""
		s.Calls, s.Usage, s.Cost = s.Calls+1, s.Usage.Plus(c.Facts().Usage), s.Cost.Plus(c.Cost)
		if c.Facts().OutputTokens.Known() {
			s.Counted++
		}
		s.Type = cmp.Or(s.Type, c.Facts().SubAgentType)
		if c.Up != tree.None {
			s.Type = cmp.Or(s.Type, nodes[c.Up].Facts().SubAgentType)
		}
	}
	if s.spent[name] += c.Length(); s.spent[name] > s.spent[s.Longest] {
		s.Longest = name
	}
}

// mostCompared bounds the sub-agents of one turn that each is compared with.
const mostCompared = 256

// noteHeldUp takes the sub-agents by start, and the main agent's model calls by turn.
func noteHeldUp(all []*SubAgent, mainWork map[int32][]interval.Interval) {
	byTurn := map[int32][]*SubAgent{}
	for _, sub := range all {
		byTurn[sub.Turn] = append(byTurn[sub.Turn], sub)
	}
	for turn, subs := range byTurn {
		main := interval.Union(mainWork[turn])
		for i, sub := range subs {
			sub.Time = time.Duration(interval.Union(sub.pauses).Gaps(sub.Interval).Length())
			others := sub.pauses
			for _, other := range subs[max(i-mostCompared, 0):min(i+mostCompared, len(subs))] {
				if other != sub {
					others = append(others, other.Interval)
				}
			}
			for _, alone := range interval.Union(others).Gaps(sub.Interval) {
				sub.HeldUp += time.Duration(main.Gaps(alone).Length())
			}
		}
	}
}
