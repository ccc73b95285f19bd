package agentlog

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// These are for logs that have one record of a whole model call, and not a line for each of its parts.

// AddCall adds a model call that has ended. Where start is 0, it began when the agent was ready.
func (c *Conversation) AddCall(model string, start, end int64) *Reply {
	before := c.LastReply()
	next := c.AddReply(model, end)
	if start != 0 {
		next.Start = min(start, end)
		next.silence = interval.Interval{Start: next.Start, End: end}
	}
	if before != nil && before.ErrorType != "" {
		next.Attempt = before.Attempt + 1
	}
	c.Turn.Start = min(c.Turn.Start, next.Start)
	c.Prepared(end)
	return next
}

// Fail marks a call that failed, with the server's status if the log has it.
func (r *Reply) Fail(status gjson.Result) {
	r.ErrorType, r.Attempt = cmp.Or(Count(status).String(), names.ErrorOther), max(r.Attempt, 1)
}

// AddAside adds a call that is no step of the main loop to the latest turn, which it does not prolong.
// One that lies outside the turn, or whose start is 0, is counted and takes no time. It returns nil
// before the first reply.
func (c *Conversation) AddAside(model string, start, end int64) *Reply {
	for _, t := range slices.Backward(c.Turns) {
		if len(t.Replies) == 0 {
			continue
		}
		aside := &Reply{Start: t.End, End: t.End, Model: model, Purpose: names.PurposeAside}
		if isUnderWay := t == c.Turn && !c.IsAnswered(); start >= t.Start && (end <= t.End || isUnderWay) {
			aside.Start, aside.End, t.End = start, end, max(t.End, end)
		}
		t.Replies = slices.Insert(t.Replies, len(t.Replies)-1, aside) // The last is what the turn goes on from.
		return aside
	}
	return nil
}

// IsUnderWay reports whether there is a turn that has no final answer yet.
func (c *Conversation) IsUnderWay() bool { return c.Turn != nil && !c.IsAnswered() }

// longestPause is more than an agent takes to go on by itself.
const longestPause = int64(time.Second)

// IsSteered reports whether a prompt that was written down at a time is a person's word in the middle of
// a turn. An agent takes that in between two steps, and a prompt after a longer pause opens a turn.
func (c *Conversation) IsSteered(at int64) bool {
	return c.IsUnderWay() && at-c.Turn.End < longestPause
}

// AskWith is [Conversation.Ask] for a tool's name and arguments as they are in the log.
func (c *Conversation) AskWith(callID string, name, arguments gjson.Result, at int64) *Tool {
	call := c.Ask(callID, Name(name), at)
	if call != nil {
		call.Command = command.OfTool(call.Name, arguments).Command
		c.Reach(at)
	}
	return call
}

// SplitBatches is for an agent that runs a reply's tools together, and writes their results down once the
// last has come. They began together, so each ends after its own length. Where the log has no lengths,
// the time is not that of a read or an edit, if another of the batch can have taken it.
func (c *Conversation) SplitBatches() {
	for _, t := range c.Turns {
		for rest := t.Tools; len(rest) > 0; {
			n, first := 1, rest[0]
			for n < len(rest) && rest[n].endedWith(first) {
				n++
			}
			if n > 1 && first.End != 0 {
				t.splitBatch(rest[:n])
			}
			rest = rest[n:]
		}
	}
}

func (call *Tool) endedWith(other *Tool) bool {
	return call.reply == other.reply && max(call.End-other.End, other.End-call.End) < QuickestCall
}

func (t *Turn) splitBatch(batch []*Tool) {
	isSlow := func(call *Tool) bool { return t.stageOf(call) != work.Pack && t.stageOf(call) != work.Apply }
	longest := slices.MaxFunc(batch, func(a, b *Tool) int { return cmp.Compare(a.Took, b.Took) }).Took
	hasSlow := slices.ContainsFunc(batch, isSlow)
	// One that needs no approval may still wait for that of another.
	wasHeld := slices.ContainsFunc(batch, func(call *Tool) bool { return call.Person >= Approved })
	for _, call := range batch {
		call.Alongside = true
		if wasHeld && call.Person == SeldomAsked {
			call.Person = MaybeAsked
		}
		switch early := int64(longest - call.Took); {
		case call.Took > 0:
			call.End = max(call.End-early, call.Asked)
			if call.Began != 0 {
				call.Began -= early
			}
		case hasSlow && !isSlow(call):
			call.End = call.Asked
		}
	}
}
