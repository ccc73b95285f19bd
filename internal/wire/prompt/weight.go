package prompt

import (
	"time"
	"unique"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

// maxParts is how many parts are listed by a tool's name. The rest go under their part alone.
const maxParts = 512

// Weight is what a request is made of, and how it compares with the one that it continues.
type Weight struct {
	Bytes, Reused int64
	Parts         []string // PART or PART/TOOL
	PartBytes     []int64
	Continues     trace.SpanID // not valid at the start of a conversation
	Unmarked      bool
	Change
	Entry *Entry

	history *History
	rules   modelapi.Cache
	start   time.Time
	// changedSetting may void the cache. That depends on the model, so it is blamed only for a miss.
	changedSetting string
	expected       cacheState // what the server should have of this prompt
}

// Change is the first thing that changed, where a prompt did not only grow.
type Change struct {
	Break                  string
	BreakAt                maybe.Int // about how many bytes into the system prompt
	BreakTool, BreakChange string
}

// cacheState is what a server's replies say about its cache of one conversation.
type cacheState struct {
	tokens   int64 // that it should hold
	until    time.Time
	reported bool // it has given a count of cached tokens
}

func newWeight(h *History, e *Entry, rules modelapi.Cache, start time.Time) *Weight {
	w := &Weight{
		Bytes: bytesOf(e.items), Unmarked: rules.NeedsMarker && !rules.Marked, Entry: e,
		history: h, rules: rules, start: start,
	}
	places := map[unique.Handle[label]]int{}
	for _, i := range e.items {
		row := i.label
		place, known := places[row]
		if !known && len(places) >= maxParts {
			row = unique.Make(label{part: i.part()})
			place, known = places[row]
		}
		if !known {
			place = len(w.Parts)
			places[row] = place
			w.Parts, w.PartBytes = append(w.Parts, row.Value().String()), append(w.PartBytes, 0)
		}
		w.PartBytes[place] += int64(i.bytes)
	}
	return w
}

func (l label) String() string {
	if l.tool == "" {
		return l.part
	}
	return l.part + "/" + l.tool
}

// expectCache notes what the server should have, if all of the earlier prompt is
// sent again. That stands for the next request too, should this one fail.
func (w *Weight) expectCache(o overlap) {
	w.expected.reported = o.earlier.cache.reported
	if w.Break == "" && o.old == len(o.earlier.history) {
		w.expected = o.earlier.cache
	}
	w.Entry.cache = w.expected
}

// Replied takes what the reply has shown. It may be called again with more.
func (w *Weight) Replied(facts *modelapi.Facts) {
	usage := facts.Usage
	if w.rules.OmitsZero && w.expected.reported && usage.InputTokens.Known() {
		usage.CachedTokens = usage.CachedTokens.Or(maybe.Of(0))
	}
	w.judgeCache(usage)

	h, e := w.history, w.Entry
	h.mu.Lock()
	defer h.mu.Unlock()
	if e.place == nil {
		return
	}
	e.replied, e.awaitsTools, e.replyBytes = true, len(facts.Tools) > 0, facts.OutputBytes
	if facts.ID != "" && e.replyID == "" {
		e.replyID, h.byReply[facts.ID] = facts.ID, e
	}
	if usage.InputTokens.Known() {
		e.cache = cacheState{w.cacheable(usage), w.start.Add(w.rules.Life), w.expected.reported || usage.CachedTokens.Known()}
	}
}

// judgeCache blames the server where the prompt only grew, and yet less than
// half of what it should have had came from its cache.
func (w *Weight) judgeCache(usage work.Usage) {
	// A cache hit shows that no marker was needed, as with llama.cpp in Anthropic's format.
	w.Unmarked = w.Unmarked && usage.CachedTokens.N() == 0
	missed := usage.CachedTokens.Known() && 2*usage.CachedTokens.N() < w.expected.tokens
	switch {
	case w.expected.tokens == 0 || w.Unmarked:
	case !missed:
		w.Change = Change{}
	case w.changedSetting != "":
		w.Change = Change{Break: work.BreakSettings, BreakChange: w.changedSetting}
	case w.start.After(w.expected.until):
		w.Break = work.BreakExpired
	default:
		w.Break = work.BreakServer
	}
}

// cacheable returns how many tokens the server should now hold.
func (w *Weight) cacheable(usage work.Usage) int64 {
	// Only what lies before the last marker is cached, and the usage says how much that is.
	marked := usage.CachedTokens.N() + usage.CacheWriteTokens.N()
	switch {
	case w.Unmarked:
		return 0
	case w.rules.NeedsMarker && marked > 0:
		return marked
	case usage.InputTokens.N() < w.rules.MinTokens:
		return 0
	}
	return usage.InputTokens.N()
}

// Attributes returns the weight as a span holds it.
func (w *Weight) Attributes() []attribute.KeyValue {
	attrs := []attribute.KeyValue{
		names.PromptBytesKey.Int64(w.Bytes), names.PromptReusedKey.Int64(w.Reused),
		names.PromptPartsKey.StringSlice(w.Parts), names.PromptPartBytesKey.Int64Slice(w.PartBytes),
	}
	if w.Continues.IsValid() {
		attrs = append(attrs, names.PromptContinuesKey.String(w.Continues.String()))
	}
	if w.Unmarked {
		attrs = append(attrs, names.PromptUnmarkedKey.Bool(true))
	}
	if w.Break != "" {
		attrs = append(attrs, names.PromptBreakKey.String(w.Break))
	}
	if w.BreakAt.Known() {
		attrs = append(attrs, names.PromptBreakAtKey.Int64(w.BreakAt.N()))
	}
	if w.BreakTool != "" {
		attrs = append(attrs, names.PromptBreakToolKey.String(w.BreakTool))
	}
	if w.BreakChange != "" {
		attrs = append(attrs, names.PromptBreakChangeKey.String(w.BreakChange))
	}
	if w.Break == work.BreakExpired {
		attrs = append(attrs, names.PromptCacheLifeKey.Int64(w.rules.Life.Milliseconds()))
	}
	return attrs
}
