package modelapi

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// Facts is what a reply has shown so far. It holds none of the reply's text.
type Facts struct {
	API       API // empty until an event proves the format
	Streamed  bool
	Events    int // in that format, pings aside
	HasToken  bool
	Finished  bool // the model has ended its output
	Trailing  bool // it has finished, but events such as the usage are still to come
	Queued    bool // the server goes on in the background, and is to be polled
	Cut       bool // it stops inside an event, or a stream has none
	Abandoned bool // reading stopped, so how the reply ends is unknown

	Model  string
	Finish string // the finish reason
	Error  string // the type of an error inside the reply
	Tools  []Tool // that the agent is asked to run
	Figures

	// Where the server holds the conversation, ID is how a later request refers
	// to this reply, and OutputBytes is what the reply adds to that one's prompt.
	ID          string
	OutputBytes int
}

// Figures are what a server says about its own work.
type Figures struct {
	Usage      work.Usage
	ServerTime maybe.Int // nanoseconds
}

// Or fills in what is unknown from other.
func (f Figures) Or(other Figures) Figures {
	if !f.Usage.InputTokens.Known() && other.Usage.InputTokens.Known() {
		f.Usage = other.Usage
	}
	f.ServerTime = f.ServerTime.Or(other.ServerTime)
	return f
}

// Tool is one call of a tool that a reply asks for. Some formats give no ID.
type Tool struct {
	ID, Name string
	// Work and Tasks are read from the reply only where the next request may not repeat the call.
	Work  command.Call
	Tasks []Lines
}

// Limits on what a reply can make us keep.
const (
	maxTools      = 256
	maxName       = 128
	maxID         = 2048 // Gateways pack a thought's signature into a call's id.
	maxIdentifier = 48
)

// ask notes a call of a tool.
func (r *Reader) ask(id, name string) {
	if len(r.facts.Tools) < maxTools {
		r.facts.Tools = append(r.facts.Tools, Tool{ID: keptID(id), Name: toolName(name)})
	}
	r.facts.HasToken = r.facts.HasToken || name != ""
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

// fail notes the first error. A name says more than a number, and a gateway
// such as OpenRouter gives only the number.
func (r *Reader) fail(failure gjson.Result) {
	for _, field := range []string{"type", "code", "status"} {
		if name := identifier(failure.Get(field).Str); name != "error" {
			r.facts.Error = cmp.Or(r.facts.Error, name)
		}
	}
	for _, field := range []string{"code", "status"} {
		if code, err := strconv.ParseInt(failure.Get(field).String(), 10, 17); err == nil {
			r.facts.Error = cmp.Or(r.facts.Error, strconv.FormatInt(code, 10))
		}
	}
	r.facts.Error = cmp.Or(r.facts.Error, names.ErrorOther)
}

// identifier returns text if it is a code such as rate_limit_error, and so
// neither a message nor a key.
func identifier(text string) string {
	return only(text, maxIdentifier, func(c rune) bool { return c == '_' || isLetter(c) })
}

// toolName returns text if it can be the name of a tool, and not a sentence.
func toolName(text string) string {
	return only(text, maxName, func(c rune) bool {
		return isLetter(c) || c >= '0' && c <= '9' || strings.ContainsRune("_-.:/", c)
	})
}

// ModelName returns text if it can be the name of a model, and otherwise nothing.
func ModelName(text string) string {
	allowed := func(c rune) bool { return c > ' ' && c <= '~' && c != '\\' }
	return only(strings.ReplaceAll(text, `\/`, "/"), maxName, allowed)
}

// keptID returns an id that is short enough to keep.
func keptID(text string) string { return only(text, maxID, func(rune) bool { return true }) }

// only returns text if it is short and each character is allowed. It is a copy,
// so that the event around it is not kept.
func only(text string, limit int, allowed func(rune) bool) string {
	if len(text) > limit || strings.ContainsFunc(text, func(c rune) bool { return !allowed(c) }) {
		return ""
	}
	return strings.Clone(text)
}

func isLetter(c rune) bool { return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' }

func count(object gjson.Result, path string) maybe.Int { return number(object.Get(path)) }

func number(n gjson.Result) maybe.Int {
	if n.Type == gjson.Number {
		return maybe.Of(n.Int())
	}
	return maybe.Int{}
}

// larger returns the larger of the counts that are known.
func larger(a, b maybe.Int) maybe.Int {
	if a.N() > b.N() {
		return a
	}
	return b.Or(a)
}

// maxServerTime is more than any call takes.
const maxServerTime = 30 * 24 * time.Hour

// duration reads a number of units, as nanoseconds.
func duration(n gjson.Result, unit time.Duration) maybe.Int {
	length := n.Num * float64(unit)
	if n.Type == gjson.Number && length >= 0 && length < float64(maxServerTime) {
		return maybe.Of(int64(length + 0.5))
	}
	return maybe.Int{}
}
