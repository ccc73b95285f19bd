package prompt

import (
	"container/list"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

// What a History keeps. An item takes about 32 bytes, and a chunk a quarter
// of that. Past a limit the oldest request is forgotten.
const (
	maxEntries = 4096
	maxItems   = 1 << 20
	// maxPromptItems is the most items that one prompt is weighed with.
	maxPromptItems = maxItems / 16
	// maxCandidates is how many of the latest requests with one message in common are compared.
	maxCandidates = 8
)

// History holds the latest request of each conversation. The zero value is
// empty, and it is safe for concurrent use.
type History struct {
	mu      sync.Mutex
	entries list.List // the next to be forgotten is first
	items   int
	serial  int
	byKey   map[uint64][]*Entry
	byReply map[string]*Entry
}

// Entry is one request in a History.
type Entry struct {
	layout
	messages []uint64
	chunks   []chunk
	model    string
	settings []setting
	span     trace.SpanID
	serial   int
	held     bool // a part of it was not sent, because the server holds it
	prewarm  bool
	place    *list.Element // nil once it is forgotten
	keys     []uint64      // under which it is in byKey

	// Its reply sets these.
	replied, awaitsTools bool
	replyID              string
	replyBytes           int
	cache                cacheState
}

// Weigh adds the request of the call with the given span and start. If it answers
// tools, asker is the request whose reply asked for them. The result is nil if
// the prompt is not known.
func (h *History) Weigh(q *modelapi.Request, span trace.SpanID, start time.Time, asker *Entry) *Weight {
	if len(q.Items) > maxPromptItems {
		return nil
	}
	items := itemsOf(q)
	e := &Entry{
		chunks: chunksOf(q), model: q.Model, settings: settingsOf(q), span: span, held: q.Previous != "", prewarm: q.Prewarm,
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	previous := h.byReply[q.Previous]
	if previous != nil {
		if q.KeepsHead {
			items = e.keepHead(previous, items)
		}
		items = after(previous.items, previous.replyBytes, items)
		e.held = previous.held || len(previous.history) > 0
	}
	e.layout = layOut(items)
	followsUnknownReply, isEmpty := q.Previous != "" && previous == nil, len(e.history) == 0 && !q.Prewarm
	if followsUnknownReply || isEmpty || len(items) > maxPromptItems {
		return nil
	}
	e.messages = messagesOf(e.history)

	var best overlap
	if previous == nil {
		best = h.likeliest(e, asker)
	} else if len(previous.history) > 0 {
		best = overlap{earlier: previous, old: len(previous.history), now: len(previous.history)}
	}
	w := newWeight(h, e, q.Cache, start)
	if best.earlier != nil && !best.earlier.prewarm {
		w.compare(best, e)
		w.expectCache(best)
	}
	h.retire(best, e, best.earlier == asker)
	h.add(e)
	return w
}

// keepHead adds the tools, and the system prompt, of the request before if none were sent.
func (e *Entry) keepHead(previous *Entry, sent []item) []item {
	lacks := func(part string) bool {
		return !slices.ContainsFunc(sent, func(i item) bool { return i.message == 0 && i.part() == part })
	}
	var kept []item
	for _, i := range previous.items {
		if i.message == 0 && lacks(i.part()) {
			kept = append(kept, i)
		}
	}
	if lacks(work.PartSystem) {
		e.chunks = previous.chunks
	}
	return append(kept, sent...)
}

// likeliest returns the request that e continues, if there is one.
func (h *History) likeliest(e, asker *Entry) (best overlap) {
	has := make(map[uint64]bool, len(e.messages))
	for _, message := range e.messages {
		has[message] = true
	}
	// Two runs of one task have much the same messages, so the request whose tools e answers comes first.
	if asker != nil && asker.place != nil && len(asker.history) > 0 && len(e.history) > 0 {
		if o := overlapOf(asker, e, has); o.isOneConversation(e) {
			return o
		}
	}
	compared := map[*Entry]bool{}
	for _, key := range lookupKeys(e.messages) {
		candidates := h.byKey[key]
		for _, earlier := range candidates[max(len(candidates)-maxCandidates, 0):] {
			if compared[earlier] {
				continue
			}
			compared[earlier] = true
			if o := overlapOf(earlier, e, has); o.isOneConversation(e) && o.beats(best, e) {
				best = o
			}
		}
	}
	return best
}

// storeKeys returns the keys under which a request can be found: by all its
// messages, as when it is only added to, and by the first and the last two, of
// which an edit usually leaves one.
func storeKeys(messages []uint64) []uint64 {
	if len(messages) == 0 {
		return nil
	}
	var all uint64
	for _, message := range messages {
		all = mix(all, message)
	}
	keys := append([]uint64{all, messages[0]}, messages[max(len(messages)-2, 1):]...)
	slices.Sort(keys)
	return slices.Compact(keys)
}

// lookupKeys returns every key that an earlier request of the conversation can have.
func lookupKeys(messages []uint64) []uint64 {
	keys := make([]uint64, 0, 2*len(messages))
	var soFar uint64
	for _, message := range messages {
		soFar = mix(soFar, message)
		keys = append(keys, soFar, message)
	}
	return keys
}

// retire lets go of a request that e has taken the place of. One that still
// waits for its reply or its tools stays, since e may be a side call.
func (h *History) retire(o overlap, e *Entry, answersIt bool) {
	earlier := o.earlier
	outgrown := earlier != nil && o.old == len(earlier.history) && o.now < len(e.history)
	switch {
	case !outgrown || !earlier.replied || earlier.awaitsTools && !answersIt:
	case e.held: // A retry of e would name the same earlier reply, so that must still be found by its id.
		h.unlist(earlier)
		h.entries.MoveToFront(earlier.place)
	default:
		h.forget(earlier)
	}
}

func (h *History) add(e *Entry) {
	if h.byKey == nil {
		h.byKey, h.byReply = map[uint64][]*Entry{}, map[string]*Entry{}
	}
	h.serial++
	e.serial, e.place, e.keys = h.serial, h.entries.PushBack(e), storeKeys(e.messages)
	for _, key := range e.keys {
		h.byKey[key] = append(h.byKey[key], e)
	}
	h.items += e.cost()
	for h.entries.Len() > maxEntries || h.items > maxItems {
		h.forget(h.entries.Front().Value.(*Entry))
	}
}

func (e *Entry) cost() int { return len(e.items) + len(e.chunks)/4 }

func (h *History) unlist(e *Entry) {
	for _, key := range e.keys {
		h.byKey[key] = slices.DeleteFunc(h.byKey[key], func(other *Entry) bool { return other == e })
		if len(h.byKey[key]) == 0 {
			delete(h.byKey, key)
		}
	}
	e.keys = nil
}

// forget also empties the entry, since a call that waits for its tools may keep it.
func (h *History) forget(e *Entry) {
	h.unlist(e)
	h.entries.Remove(e.place)
	h.items -= e.cost()
	if h.byReply[e.replyID] == e {
		delete(h.byReply, e.replyID)
	}
	*e = Entry{}
}
