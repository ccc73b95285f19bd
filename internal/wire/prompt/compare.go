package prompt

import (
	"slices"
	"strconv"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
)

// overlap is what a request's history has in common with an earlier one's.
type overlap struct {
	earlier *Entry
	// The histories agree up to these places, in the earlier one and in this one.
	old, now int
	// later is how many of the earlier messages after that are here too.
	later int
}

func overlapOf(earlier, e *Entry, has map[uint64]bool) overlap {
	o := overlap{earlier: earlier}
	old, now := earlier.history, e.history
	for {
		i, j := o.old, o.now
		if earlier.held { // The server held its replies, so we have no hashes of them to compare.
			i, j = pastReply(old, i), pastReply(now, j)
		}
		if i == len(old) || j == len(now) || old[i].hash != now[j].hash {
			break
		}
		o.old, o.now = i+1, j+1
	}
	for _, message := range messagesOf(old[o.old:]) {
		if has[message] {
			o.later++
		}
	}
	return o
}

func pastReply(history []item, at int) int {
	for at < len(history) && history[at].isAssistant() {
		at++
	}
	return at
}

// beats reports whether o has more in common. Where two agree equally far, a
// request that was only added to is the likelier one. The more recent wins a tie.
func (o overlap) beats(other overlap, e *Entry) bool {
	rank := func(o overlap) []int {
		left := len(o.earlier.history) - o.old
		return []int{o.now, -min(left, 1), o.later, -left, equalItems(o.earlier.head(), e.head()), o.earlier.serial}
	}
	return other.earlier == nil || slices.Compare(rank(o), rank(other)) > 0
}

// diverges reports whether the histories part ways, where neither just goes on.
func (o overlap) diverges(e *Entry) bool {
	return o.old < len(o.earlier.history) && o.now < len(e.history)
}

// isBranch reports whether histories that diverge go two ways from a shared start,
// so that nothing is sent again out of place. That is another reply to the same
// words, or another last question, as in a batch that shares its examples.
func (o overlap) isBranch(e *Entry) bool {
	old, now := o.earlier.history[o.old:], e.history[o.now:]
	isLastQuestion := func(rest []item) bool {
		return !slices.ContainsFunc(rest, func(i item) bool { return i.part() != work.PartUser })
	}
	return o.later == 0 && (old[0].isAssistant() || isLastQuestion(old) && isLastQuestion(now))
}

// isOneConversation tells an edit of a conversation from the start of another
// that happens to share a message with it.
func (o overlap) isOneConversation(e *Entry) bool {
	earlier := o.earlier
	switch {
	case e.isAnotherJob(earlier):
		return false
	case !o.diverges(e):
		return o.now > 0
	case !e.hasHadReply() && !earlier.hasHadReply():
		return false // Sub-agents that start together share all but their task.
	case 2*e.length() <= earlier.length():
		return false // A compacted history may keep a few of its messages.
	case o.now == 0:
		// The first messages differ, so half of the rest must match. Any two conversations may share a "go on".
		return 2*o.later >= len(earlier.messages)
	}
	// Two sub-agents begin with the same messages, and then each has its own task. That is no edit:
	// nothing later matches, and the model has not replied yet.
	return o.later > 0 || e.hasHadReply()
}

// isAnotherJob reports whether e is a side call, such as one that quotes the conversation to give
// it a title. A side call has another system prompt, and shares no tool with the conversation.
// Where neither has tools, it is a first question to another model.
func (e *Entry) isAnotherJob(earlier *Entry) bool {
	if equalItems(earlier.system, e.system) == max(len(earlier.system), len(e.system)) {
		return false
	}
	if len(earlier.tools)+len(e.tools) == 0 {
		return earlier.model != e.model && !e.hasHadReply()
	}
	known := make(map[string]bool, len(earlier.tools))
	for _, tool := range earlier.tools {
		known[tool.tool()] = true
	}
	return !slices.ContainsFunc(e.tools, func(tool item) bool { return known[tool.tool()] })
}

func (e *Entry) hasHadReply() bool { return slices.ContainsFunc(e.history, item.isAssistant) }

// length returns the number of messages in the history.
func (e *Entry) length() int32 { return e.history[len(e.history)-1].message - e.history[0].message + 1 }

// equalItems returns how many leading items are equal.
func equalItems(a, b []item) (n int) {
	for n < min(len(a), len(b)) && a[n].hash == b[n].hash {
		n++
	}
	return n
}

// head returns the tools and the system prompt.
func (e *Entry) head() []item { return e.items[:len(e.tools)+len(e.system)] }

// compare notes how much of the earlier request is sent again, and the first change.
func (w *Weight) compare(o overlap, e *Entry) {
	earlier := o.earlier
	w.Continues = earlier.span
	same := equalItems(earlier.head(), e.head())
	switch {
	case same < max(len(earlier.tools), len(e.tools)):
		w.Break = work.BreakTools
		w.BreakTool, w.BreakChange = toolChange(earlier.tools, e.tools, same)
	case same < max(len(earlier.head()), len(e.head())):
		w.Break, w.BreakAt = work.BreakSystem, changedAt(earlier.chunks, e.chunks)
	default:
		same += o.now
		if o.diverges(e) && !o.isBranch(e) {
			w.Break = work.BreakMessage + strconv.Itoa(int(e.history[o.now].message))
		}
	}
	w.Reused, w.changedSetting = bytesOf(e.items[:same]), changedSetting(earlier.settings, e.settings)
	if earlier.model != e.model {
		w.Change = Change{Break: work.BreakModel}
	}
}

// toolChange says what happened at the first place where two lists of tools differ.
func toolChange(old, now []item, at int) (tool, change string) {
	has := func(tools []item, wanted item) bool {
		return slices.ContainsFunc(tools[at:], func(i item) bool { return i.label == wanted.label })
	}
	switch {
	case at < len(now) && !has(old, now[at]):
		return now[at].tool(), "added"
	case !has(now, old[at]):
		return old[at].tool(), "removed"
	case old[at].label == now[at].label:
		return now[at].tool(), "changed"
	}
	return now[at].tool(), "moved"
}

// changedAt returns the offset of the first chunk that differs.
func changedAt(old, now []chunk) maybe.Int {
	if len(old) == 0 || len(now) == 0 {
		return maybe.Of(0)
	}
	for i := range min(len(old), len(now)) {
		if old[i] != now[i] {
			return maybe.Of(int64(now[i].offset))
		}
	}
	return maybe.Int{}
}
