package modelapi

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/names"
)

const (
	// MaxEvent is the largest event, or reply that is not streamed, that is read.
	MaxEvent = 16 << 20
	// maxGuess is that limit until a reply from an unknown path proves to be a model's.
	maxGuess = 256 << 10
	// maxStrangers is how many events of no known format end the reading.
	maxStrangers = 8
)

// Usage is a reply's token counts. Input includes the cache, and Output the reasoning.
type Usage struct {
	Input, Output, CacheRead, CacheWrite, Reasoning maybe.Int
}

// Facts is what a reply has shown so far. It holds none of the reply's text.
type Facts struct {
	API       API // empty until an event proves the format
	Streamed  bool
	HasEvent  bool
	HasToken  bool
	Finished  bool // the model has said its last
	Trailing  bool // but the format has more events to come
	Cut       bool // it stops inside an event, or a stream has none
	Abandoned bool // reading stopped, so how the reply ends is unknown
	Model     string
	Finish    string // the finish reason
	Error     string // the type of an error inside the reply
	Usage     Usage
}

// format reads one provider's events.
type format struct {
	api   API
	knows func(event gjson.Result) bool
	read  func(r *Reader, event gjson.Result)
}

var formats = []format{
	{OpenAIResponses, knowsResponses, readResponses},
	{Anthropic, knowsAnthropic, readAnthropic},
	{OpenAIChat, knowsChat, readChat},
	{Gemini, knowsGemini, readGemini},
	{Ollama, knowsOllama, readOllama},
}

// Reader follows one reply. It is not safe for concurrent use.
type Reader struct {
	// Text, if set, collects the answer. Instrumentation leaves it nil.
	Text *strings.Builder

	facts           Facts
	expected        API // by the path
	format          *format
	strangers       int
	begun, finished uint64    // a bit for each of OpenAI's choices
	uncached        maybe.Int // Anthropic's input without the cache
	frames          framer
	inflater        *inflater
}

// Begin prepares for a reply with the given Content-Type and Content-Encoding.
// End must follow.
func (r *Reader) Begin(route Route, contentType, encoding string) {
	r.expected = route.API
	r.facts.Streamed = strings.HasPrefix(contentType, "text/event-stream") || strings.Contains(contentType, "ndjson")
	switch strings.ToLower(encoding) {
	case "", "identity":
	case "gzip", "x-gzip":
		r.inflater = newInflater(r)
	default:
		r.abandon()
	}
}

// Feed reads the next bytes of the body, and does not keep p.
func (r *Reader) Feed(p []byte) {
	switch {
	case r.facts.Abandoned:
	case r.inflater != nil:
		r.inflater.feed(p)
	default:
		r.frame(p)
	}
}

// Progress reports whether any event, and any token, has arrived.
func (r *Reader) Progress() (event, token bool) {
	return r.facts.HasEvent, r.facts.HasToken && r.facts.Streamed
}

// End returns the facts of a reply from which no more will be read.
func (r *Reader) End() Facts {
	if r.inflater != nil {
		r.inflater.stop()
		r.inflater = nil
	}
	torn := r.flush()
	facts := r.facts
	facts.Cut = (r.expected != "" || r.format != nil) && !facts.Abandoned &&
		(torn || facts.Streamed && !facts.HasEvent && r.strangers == 0)
	if facts.Abandoned {
		facts.Usage, facts.Finish = Usage{}, ""
	} else if facts.Streamed && !facts.Finished {
		// These were running counts, and the model went on.
		facts.Usage.Output, facts.Usage.Reasoning = maybe.Int{}, maybe.Int{}
	}
	return facts
}

func (r *Reader) abandon() {
	r.facts.Abandoned = true
	r.frames = framer{}
}

func (r *Reader) limit() int {
	if r.expected != "" || r.format != nil {
		return MaxEvent
	}
	return maxGuess
}

// event reads one whole event.
func (r *Reader) event(data []byte) {
	if string(data) == "[DONE]" {
		r.facts.Finished, r.facts.Trailing = true, false
		return
	}
	text := string(data)
	// gjson takes a cut number for a number, and validates by recursion.
	if tooDeep(data) || !gjson.Valid(text) {
		r.stranger()
		return
	}
	event := gjson.Parse(text)
	if r.format == nil {
		r.recognize(event)
	}
	if (r.expected != "" || r.format != nil) && strings.Contains(text, `"error"`) {
		if failure := event.Get("error"); failure.IsObject() || failure.Str != "" {
			r.fail(failure)
		} else if event.Get("type").Str == "error" {
			r.fail(event)
		}
	}
	if r.format == nil {
		if event.Get("type").Str != "ping" {
			r.stranger()
		}
		return
	}
	r.facts.HasEvent = true
	r.format.read(r, event)
}

// recognize goes by the content, since gateways have paths of their own. The
// path only says which format to try first.
func (r *Reader) recognize(event gjson.Result) {
	for _, expected := range []bool{true, false} {
		for i := range formats {
			if f := &formats[i]; (f.api == r.expected) == expected && f.knows(event) {
				r.format, r.facts.API = f, f.api
				return
			}
		}
	}
}

func (r *Reader) stranger() {
	if r.strangers++; r.format == nil && r.strangers >= maxStrangers {
		r.abandon()
	}
}

// answer notes a piece of the answer's text.
func (r *Reader) answer(text gjson.Result) {
	r.output(text)
	if r.Text != nil {
		r.Text.WriteString(text.Str)
	}
}

// output notes any other new output: reasoning, or a part of a tool call.
func (r *Reader) output(texts ...gjson.Result) {
	for _, text := range texts {
		r.facts.HasToken = r.facts.HasToken || text.Str != ""
	}
}

// wantsOutput reports whether looking into an event's output can tell anything new.
func (r *Reader) wantsOutput() bool { return r.facts.Streamed && !r.facts.HasToken || r.Text != nil }

func (r *Reader) noteModel(event gjson.Result, path string) {
	if r.facts.Model == "" {
		r.facts.Model = ModelName(event.Get(path).Str)
	}
}

func (r *Reader) finish(reason gjson.Result) {
	if reason.Str != "" {
		r.facts.Finished, r.facts.Finish = true, identifier(reason.Str)
	}
}

func (r *Reader) fail(failure gjson.Result) {
	for _, field := range []string{"type", "code", "status"} {
		if name := identifier(failure.Get(field).Str); r.facts.Error == "" && name != "error" {
			r.facts.Error = name
		}
	}
	if r.facts.Error == "" {
		r.facts.Error = names.ErrorOther
	}
}

// identifier returns text if it is a code such as rate_limit_error, and so
// neither a message nor a key.
func identifier(text string) string {
	if len(text) > 48 || strings.ContainsFunc(text, func(c rune) bool {
		return c != '_' && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z')
	}) {
		return ""
	}
	return strings.Clone(text)
}

// ModelName returns text if it can be the name of a model, and otherwise nothing.
func ModelName(text string) string {
	text = strings.ReplaceAll(text, `\/`, "/")
	if len(text) > 128 || strings.ContainsFunc(text, func(c rune) bool { return c <= ' ' || c > '~' || c == '\\' }) {
		return ""
	}
	return strings.Clone(text)
}

func count(object gjson.Result, path string) maybe.Int { return number(object.Get(path)) }

func number(n gjson.Result) maybe.Int {
	if n.Type == gjson.Number {
		return maybe.Of(n.Int())
	}
	return maybe.Int{}
}
