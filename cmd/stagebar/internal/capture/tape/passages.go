package tape

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/rewrite"
)

// passage is one text of a reply, still escaped as JSON. A stream cuts a tool's arguments
// anywhere, so a passage may lie in many pieces:
//
//	data: {"index":1,"delta":{"partial_json":"{\"path\":\"/sr"}}
//	data: {"index":1,"delta":{"partial_json":"c/app/a.js\"}"}}
type passage struct {
	text   []byte
	pieces []piece
	// stream names the place in each event where more of it may come. It is empty for a text that came whole.
	stream string
}

// piece is where a part of a passage lies in the body.
type piece struct{ at, length int }

var (
	// sealedKeys hold what the server has signed, and would refuse to take back if it were changed.
	sealedKeys = []string{
		"thinking", "signature", "encrypted_content", "thoughtSignature", "reasoningContent", "reasoning_details",
	}
	// argumentKeys hold a tool's arguments. Where those are an object, it is one passage, with its numbers.
	argumentKeys = []string{"input", "arguments", "args", "action"}
	// laneKeys tell apart the texts that a stream sends side by side.
	laneKeys = []string{"index", "output_index", "contentBlockIndex"}
)

// deepestWalk is the depth from which a value is taken as one passage.
const deepestWalk = 16

// passagesOf returns the texts in a body. One with no JSON in it is a single text.
func passagesOf(body []byte) []*passage {
	w := passageWalk{body: body, streams: map[string]*passage{}}
	isPlain := true
	for at, document := range documents(body) {
		w.documentAt, isPlain = at, false
		w.visit(document, "", "", 0)
	}
	if isPlain {
		return []*passage{{text: body, pieces: []piece{{0, len(body)}}}}
	}
	return w.all
}

type passageWalk struct {
	body       []byte
	documentAt int
	streams    map[string]*passage
	all        []*passage
}

// visit takes a value with its key. Its lane is the keys and the indexes on the way to it.
func (w *passageWalk) visit(value gjson.Result, key, lane string, depth int) {
	at := w.documentAt + value.Index
	switch {
	case slices.Contains(sealedKeys, key):
	case value.Type == gjson.String:
		w.add(piece{at + 1, len(value.Raw) - 2}, lane)
	case value.Type != gjson.JSON:
	case depth == deepestWalk, slices.Contains(argumentKeys, key):
		w.add(piece{at, len(value.Raw)}, "")
	default:
		for _, index := range laneKeys {
			lane += value.Get(index).Raw
		}
		value.ForEach(func(key, member gjson.Result) bool {
			w.visit(member, key.Str, lane+"."+key.Str, depth+1)
			return true
		})
	}
}

func (w *passageWalk) add(next piece, lane string) {
	if next.length = min(next.length, len(w.body)-next.at); next.length <= 0 { // The body may be cut short.
		return
	}
	p := w.streams[lane]
	if p == nil {
		p = &passage{}
		if w.all = append(w.all, p); strings.Contains(lane, ".delta") && !strings.HasSuffix(lane, ".type") {
			p.stream, w.streams[lane] = lane, p
		}
	}
	p.text, p.pieces = append(p.text, w.body[next.at:next.at+next.length]...), append(p.pieces, next)
}

// end returns where its last piece ends in the body.
func (p *passage) end() int { return p.pieces[len(p.pieces)-1].at + p.pieces[len(p.pieces)-1].length }

// inBody turns sorted edits of the passage into edits of the body. The new text goes to the
// piece in which the old began, so each event stays whole.
func (p *passage) inBody(found []rewrite.Edit) (edits []edit) {
	pieces, start := p.pieces, 0 // of pieces[0], in the passage
	for _, e := range found {
		for from, with := e.Start, e.With; from < e.End; with = "" {
			for start+pieces[0].length <= from {
				pieces, start = pieces[1:], start+pieces[0].length
			}
			to, shift := min(e.End, start+pieces[0].length), pieces[0].at-start
			edits, from = append(edits, edit{from + shift, to + shift, with}), to
		}
	}
	return edits
}

// finder returns the edits for a passage, in order.
type finder func(*passage) []rewrite.Edit

func moving(paths rewrite.Paths) finder {
	return func(p *passage) []rewrite.Edit { return paths.Find(string(p.text)) }
}

// rewritten returns chunks with the edits that find makes in their passages.
func rewritten(chunks []chunk, find finder) []chunk {
	body := joined(chunks)
	var edits []edit
	for _, p := range passagesOf(body) {
		edits = append(edits, p.inBody(find(p))...)
	}
	if len(edits) == 0 {
		return chunks
	}
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	return splice(chunks, body, edits)
}

// rewritten returns the reply with the edits that find makes in its passages.
func (r *reply) rewritten(find finder) *reply {
	edited := *r
	if isEventStream(r.Header) {
		events, rest := splitEvents(r.Chunks)
		edited.Chunks = append(events.rewritten(find), rest...)
	} else {
		edited.Chunks = rewritten(r.Chunks, find)
	}
	return &edited
}

func (r *reply) passages() []*passage {
	if isEventStream(r.Header) {
		events, _ := splitEvents(r.Chunks)
		return passagesOf(joined(events.payloads()))
	}
	return passagesOf(joined(r.Chunks))
}
