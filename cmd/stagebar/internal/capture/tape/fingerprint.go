package tape

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/ingest/scrub/redact"
	"github.com/stagebar/stagebar/internal/wire/jsonscan"
)

// socketMessage is the method of a request that is a message on a WebSocket.
const socketMessage = "WS"

// fingerprint is what a tape keeps of a request, to know it again by. A hash of its bytes
// would not do: an agent adds dates and ids, so it never sends the same bytes twice. A new
// request must have the position of a recorded one. Where several have that position, as the
// calls of parallel sub-agents do, the hashes of their texts decide (match.go).
type fingerprint struct {
	position
	// Partial says that the server answered before the request was whole. Only the
	// route is known.
	Partial bool `json:"partial,omitempty"`
	// Sketches tell parallel calls apart. IDs are of the words that look like a date or an
	// id. Those often change on a rerun, but may be all that differs, as an issue's number is.
	Sketches [parts]sketch `json:"sketches"`
	IDs      [parts]sketch `json:"ids,omitzero"`
	// Digests is nil on the tapes of releases that wrote none.
	Digests *[parts]digests `json:"digests,omitempty"`
}

// The parts of a request, each of which is sketched by itself.
const (
	setupPart    = iota // all but the messages, and the ids in its path
	openingPart         // the messages before the model's first answer
	answerPart          // its last answer
	newInputPart        // what follows that, such as tools' results
	middlePart          // the rest of the history, which is long, and so has only digests
	parts
)

// position is where a request stands in its conversation. A rerun does not change it.
type position struct {
	Method   string `json:"method"`
	Path     string `json:"path"`
	Model    string `json:"model,omitempty"`
	Streamed bool   `json:"streamed,omitempty"`
	// Tools tells the agent's own first call from a side call, such as one for a title.
	Tools bool `json:"tools,omitempty"`
	// Answers counts the model's turns in the history. A count of all messages would not hold
	// on a rerun, since agents add reminders that depend on the machine and the day.
	Answers int `json:"answers,omitempty"`
	// After is the reply that a request continues, where the server keeps the history.
	After string `json:"after,omitempty"`
}

// routeOf returns the position of a request of which nothing more is known. Its path may hold a key.
func routeOf(method, path string) position { return position{Method: method, Path: redact.Path(path)} }

// hideKeys is for a tape without digests. Those have each path whole, with any key or id in
// it, and would match nothing that [fingerprintOf] returns.
func (f *fingerprint) hideKeys() {
	if f.Digests == nil {
		f.sketch(setupPart, idsIn(f.Path))
		f.Path = redact.Path(f.Path)
	}
}

// idsIn returns the segments of a path that its position leaves out, as words. Polls for two
// jobs, as in GET /v1/responses/ID, differ only by those.
func idsIn(path string) (ids string) {
	for segment := range strings.SplitSeq(path, "/") {
		if redact.Path(segment) != segment {
			ids += " " + segment
		}
	}
	return ids
}

func (p position) route() position { return position{Method: p.Method, Path: p.Path} }

func (p position) String() string {
	text := p.Method + " " + p.Path
	if p.Model != "" {
		text += " for " + p.Model
	}
	if p.Tools {
		text += " with tools"
	}
	if p.Streamed {
		text += ", streamed"
	}
	switch {
	case p.After != "":
		text += ", after the reply " + p.After
	case p.Answers > 0 || p.Model != "":
		text += fmt.Sprintf(", at step %d of its conversation", p.Answers+1)
	}
	return text
}

// fingerprintOf reads a request in any of the providers' formats, which differ here only in the
// names of a few fields. Any other request has just its route, and a sketch.
func fingerprintOf(method, path string, body []byte) fingerprint {
	f := fingerprint{position: routeOf(method, path), Digests: new([parts]digests)}
	f.add(setupPart, idsIn(path))
	if !isJSON(body) {
		f.add(setupPart, string(body))
		return f
	}
	var messages []gjson.Result

	field := func(key, value gjson.Result) bool {
		switch key.Str {
		case "model":
			f.Model = value.Str
		case "stream":
			f.Streamed = value.Bool()
		case "previous_response_id", "previous_interaction_id":
			f.After = value.Str
		case "messages", "contents", "input":
			messages = value.Array()
		case "tools", "toolConfig":
			f.Tools = f.Tools || len(value.Array()) > 0
			f.add(setupPart, value.Raw)
		default:
			f.add(setupPart, value.Raw)
		}
		return true
	}
	request := gjson.ParseBytes(body)
	request.ForEach(func(key, value gjson.Result) bool {
		if key.Str == "request" && value.IsObject() { // Gemini's Code Assist wraps it.
			value.ForEach(field)
			return true
		}
		return field(key, value)
	})
	f.readHistory(messages)
	return f
}

// maxDepth is the deepest JSON that is read. gjson recurses, and a stack that overflows ends the program.
const maxDepth = 500

func isJSON(body []byte) bool { return jsonscan.Depth(body) <= maxDepth && gjson.ValidBytes(body) }

// readHistory counts the model's turns, and divides the messages into parts:
//
//	system  user | model  result  model  result | model  | result  user
//	   opening   |            middle            | answer |  new input
func (f *fingerprint) readHistory(messages []gjson.Result) {
	answerStart, answerEnd := 0, 0 // of the model's last turn, which may be several items
	for i, message := range messages {
		switch {
		case fromModel(message):
			if f.Answers == 0 || answerEnd < i {
				f.Answers++
				answerStart = i
			}
			answerEnd = i + 1
		case f.Answers == 0:
			f.add(openingPart, message.Raw)
		}
	}
	if first := slices.IndexFunc(messages, fromModel); first >= 0 {
		for _, message := range messages[first:answerStart] {
			f.digest(middlePart, message.Raw)
		}
	}
	for i := answerStart; i < len(messages) && f.Answers > 0; i++ {
		if i < answerEnd {
			f.add(answerPart, messages[i].Raw)
		} else {
			f.add(newInputPart, messages[i].Raw)
		}
	}
}

// fromModel reports whether an item of the history is the model's own.
func fromModel(message gjson.Result) bool {
	kind := cmp.Or(message.Get("role").Str, message.Get("type").Str)
	return kind == "assistant" || kind == "model" || kind == "reasoning" || strings.HasSuffix(kind, "_call")
}

func (f *fingerprint) add(part int, text string) {
	f.digest(part, text)
	f.sketch(part, text)
}

func (f *fingerprint) digest(part int, text string) {
	for word := range strings.FieldsFuncSeq(text, endsWord) {
		f.Digests[part].add(word)
	}
}

func (f *fingerprint) sketch(part int, text string) {
	flipped := map[string]bool{} // A second flip would undo the first.
	for word := range strings.FieldsFuncSeq(text, endsWord) {
		if flipped[word] {
			continue
		}
		flipped[word] = true
		if looksLikeID(word) {
			f.IDs[part].flip(word)
		} else {
			f.Sketches[part].flip(word)
		}
	}
}
