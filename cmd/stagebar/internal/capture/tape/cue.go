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

// cue is what a tape knows of a request. An agent never sends the same bytes twice, since
// it adds dates and ids. So a request must stand in the same place as a recorded one,
// and of several in one place, it takes the reply of the one that it repeats (rivals.go).
type cue struct {
	place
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
	setupPart   = iota // all but the messages, and the ids in its path
	openingPart        // the messages before the model's first answer
	answerPart         // its last answer
	newsPart           // what follows that
	middlePart         // the rest of the history, which is long, and so has only digests
	parts
)

// place is where a request stands.
type place struct {
	Method   string `json:"method"`
	Path     string `json:"path"`
	Model    string `json:"model,omitempty"`
	Streamed bool   `json:"streamed,omitempty"`
	// Tools tells the agent's own first call from a side call, such as one for a title.
	Tools bool `json:"tools,omitempty"`
	// Answers counts the model's turns in the history. Other messages come and go with
	// the machine and the day.
	Answers int `json:"answers,omitempty"`
	// After is the reply that a request continues, where the server keeps the history.
	After string `json:"after,omitempty"`
}

// routeOf returns the place of a request of which nothing more is known. Its path may hold a key.
func routeOf(method, path string) place { return place{Method: method, Path: redact.Path(path)} }

// hideKeys brings the cue of a tape that kept whole paths into the form of [cueOf].
func (c *cue) hideKeys() {
	if c.Digests == nil {
		c.sketch(setupPart, idsIn(c.Path))
		c.Path = redact.Path(c.Path)
	}
}

// idsIn returns the segments of a path that its place leaves out, as words. A poll differs
// from the next one only by those.
func idsIn(path string) (ids string) {
	for segment := range strings.SplitSeq(path, "/") {
		if redact.Path(segment) != segment {
			ids += " " + segment
		}
	}
	return ids
}

func (p place) route() place { return place{Method: p.Method, Path: p.Path} }

func (p place) String() string {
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

// cueOf reads a request in any of the providers' formats, which differ here only in the
// names of a few fields. Any other request has just its route, and a sketch.
func cueOf(method, path string, body []byte) cue {
	c := cue{place: routeOf(method, path), Digests: new([parts]digests)}
	c.add(setupPart, idsIn(path))
	if !isJSON(body) {
		c.add(setupPart, string(body))
		return c
	}
	var messages []gjson.Result

	field := func(key, value gjson.Result) bool {
		switch key.Str {
		case "model":
			c.Model = value.Str
		case "stream":
			c.Streamed = value.Bool()
		case "previous_response_id", "previous_interaction_id":
			c.After = value.Str
		case "messages", "contents", "input":
			messages = value.Array()
		case "tools", "toolConfig":
			c.Tools = c.Tools || len(value.Array()) > 0
			c.add(setupPart, value.Raw)
		default:
			c.add(setupPart, value.Raw)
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
	c.readHistory(messages)
	return c
}

// maxDepth is the deepest JSON that is read. gjson recurses, and a stack that overflows ends the program.
const maxDepth = 500

func isJSON(body []byte) bool { return jsonscan.Depth(body) <= maxDepth && gjson.ValidBytes(body) }

func (c *cue) readHistory(messages []gjson.Result) {
	answerStart, answerEnd := 0, 0 // of the model's last turn, which may be several items
	for i, message := range messages {
		switch {
		case fromModel(message):
			if c.Answers == 0 || answerEnd < i {
				c.Answers++
				answerStart = i
			}
			answerEnd = i + 1
		case c.Answers == 0:
			c.add(openingPart, message.Raw)
		}
	}
	if first := slices.IndexFunc(messages, fromModel); first >= 0 {
		for _, message := range messages[first:answerStart] {
			c.digest(middlePart, message.Raw)
		}
	}
	for i := answerStart; i < len(messages) && c.Answers > 0; i++ {
		if i < answerEnd {
			c.add(answerPart, messages[i].Raw)
		} else {
			c.add(newsPart, messages[i].Raw)
		}
	}
}

// fromModel reports whether an item of the history is the model's own.
func fromModel(message gjson.Result) bool {
	kind := cmp.Or(message.Get("role").Str, message.Get("type").Str)
	return kind == "assistant" || kind == "model" || kind == "reasoning" || strings.HasSuffix(kind, "_call")
}

func (c *cue) add(part int, text string) {
	c.digest(part, text)
	c.sketch(part, text)
}

func (c *cue) digest(part int, text string) {
	for word := range strings.FieldsFuncSeq(text, endsWord) {
		c.Digests[part].add(word)
	}
}

func (c *cue) sketch(part int, text string) {
	flipped := map[string]bool{} // A second flip would undo the first.
	for word := range strings.FieldsFuncSeq(text, endsWord) {
		if flipped[word] {
			continue
		}
		flipped[word] = true
		if looksLikeID(word) {
			c.IDs[part].flip(word)
		} else {
			c.Sketches[part].flip(word)
		}
	}
}
