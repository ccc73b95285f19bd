package modelapi

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/wire/jsonscan"
)

// MaxRequest is the largest request that is read, before and after it is decoded.
const MaxRequest = 32 << 20

// maxLookBack is how many tool calls before a result are searched for its name.
const maxLookBack = 256

// maxKeptNames is how many tools' names a Request keeps for its next use.
const maxKeptNames = 1024

// Request is what a request's body says. Its items point into that body, so it
// must not be kept. It can be used again, which saves its memory.
type Request struct {
	Model string
	// Items are the prompt, in the order in which a cache reads it: the tools,
	// the system prompt and the messages. There are none in an unknown shape.
	Items []Item
	// Previous is the id of a reply that the server holds, with all that came
	// before it. The messages are then only the new ones.
	Previous string
	// KeepsHead says that the server then holds the tools and the system prompt too, unless they are sent again.
	KeepsHead bool
	// UsageUnasked says that the reply will have no tokens, unless its server gives them unasked.
	UsageUnasked bool
	Cache        Cache
	// Settings are the parameters that are part of the cache's key. A format always lists the same.
	Settings []Setting
	// Purpose is one of those in package names, or empty for a step of the agent's main loop.
	Purpose string

	Creates bool   // on a socket, it asks for a response
	Lane    string // on a socket, the queue in which that is served
	Prewarm bool   // it only prepares the server, and nothing is generated

	host          string
	codexMetadata []byte
	index         jsonscan.Index
	message       int
	calls         []toolCall
	answered      int // the call that a result with no id and no name belongs to
	names         map[string]string
}

// Item is a tool's definition, or one block of the system prompt or of a message.
type Item struct {
	Part    string // one of the parts in package work
	Name    string // the tool's, for a definition or a result
	Message int    // its message's place in the request, from 1; 0 outside the messages
	CallID  []byte // of the call that a result answers
	Body    jsonscan.Value
	call    jsonscan.Value // that a result answers, if the request has it
}

// Work returns what the call that a result answers has run, if the request has that call.
func (i *Item) Work() command.Call {
	if !command.Reads(i.Name) {
		return command.OfTool(i.Name, gjson.Result{})
	}
	if arguments := argumentsOf(gjson.ParseBytes(i.call.Raw())); arguments.Exists() {
		return command.OfTool(i.Name, arguments)
	}
	return command.Call{}
}

// argumentPaths are where each format has the arguments of a tool call.
var argumentPaths = []string{"input", "arguments", "function.arguments", "functionCall.args", "toolUse.input", "action"}

func argumentsOf(call gjson.Result) gjson.Result {
	for _, path := range argumentPaths {
		if arguments := call.Get(path); arguments.Exists() {
			return arguments
		}
	}
	return gjson.Result{}
}

// Setting is a parameter of a request, under a name for people. Its value may be absent.
type Setting struct {
	Name  string
	Value jsonscan.Value
}

func (q *Request) setting(name string, value jsonscan.Value) {
	q.Settings = append(q.Settings, Setting{name, value})
}

// Cache is how the server's prompt cache treats a request.
type Cache struct {
	Life        time.Duration // from its last use
	MinTokens   int64         // a shorter prompt may not be cached
	NeedsMarker bool          // it caches only up to a marker in the request
	Marked      bool
	OmitsZero   bool // its usage leaves the cache out where nothing came from it
}

// usualCache is OpenAI's, and is assumed of servers that state no rules.
var usualCache = Cache{Life: 5 * time.Minute, MinTokens: 1024}

// CacheLifeOf returns the least time for which a model's server keeps a prompt, unless asked for more.
func CacheLifeOf(model string) time.Duration {
	var version float64
	if _, err := fmt.Sscanf(model[strings.LastIndexByte(model, '/')+1:], "gpt-%g", &version); err == nil &&
		version >= 5.6 {
		return 30 * time.Minute
	}
	return usualCache.Life
}

type toolCall struct {
	id   []byte
	name string
	body jsonscan.Value
}

// Read reads the body of a request in the given format, which was sent to host.
func (q *Request) Read(api API, host string, body []byte) {
	if q.names == nil || len(q.names) > maxKeptNames {
		q.names = map[string]string{}
	}
	*q = Request{
		Items: q.Items[:0], Settings: q.Settings[:0], Cache: usualCache,
		host: host, index: q.index, calls: q.calls[:0], names: q.names,
	}
	root := q.index.Parse(body)
	q.Model = ModelName(string(root.Get("model").Text()))
	if p := api.provider(); p != nil {
		p.request(q, root)
		q.Purpose = cmp.Or(q.statedPurpose(), q.Purpose)
	}
}

// add lists a block, or each of a list of blocks.
func (q *Request) add(part string, blocks jsonscan.Value) {
	for block := range blocks.Each() {
		q.Items = append(q.Items, Item{Part: part, Message: q.message, Body: block})
	}
}

// define lists a tool's definition. A deferred tool is sent, but is not in the
// prompt until the model has searched for it, so adding one breaks no cache.
func (q *Request) define(name []byte, definition jsonscan.Value) {
	if string(definition.Get("defer_loading").Raw()) != "true" {
		q.Items = append(q.Items, Item{Part: work.PartTools, Name: q.toolName(name), Message: q.message, Body: definition})
	}
}

// call lists the model's call of a tool.
func (q *Request) call(id, name []byte, body jsonscan.Value) {
	if len(q.Items) == 0 || q.Items[len(q.Items)-1].Part != work.PartAssistant {
		q.answered = len(q.calls)
	}
	q.calls = append(q.calls, toolCall{id, q.toolName(name), body})
	q.add(work.PartAssistant, body)
}

// result lists a tool's result. Most formats name the tool only in its call.
func (q *Request) result(id, name []byte, body jsonscan.Value) {
	item := Item{Part: work.PartToolResult, Name: q.toolName(name), Message: q.message, CallID: id, Body: body}
	if call, found := q.callOf(id, item.Name); found {
		item.Name, item.call = cmp.Or(item.Name, call.name), call.body
	}
	q.answered++
	q.Items = append(q.Items, item)
}

// callOf finds the call that the next result answers: by its id, or else by its place.
func (q *Request) callOf(id []byte, name string) (call toolCall, found bool) {
	if len(id) > 0 {
		for _, call := range slices.Backward(q.calls[max(len(q.calls)-maxLookBack, 0):]) {
			if bytes.Equal(call.id, id) {
				return call, true
			}
		}
	}
	if q.answered >= len(q.calls) {
		return toolCall{}, false
	}
	call = q.calls[q.answered]
	return call, call.name == name || name == "" && len(id) == 0
}

// toolName makes one string for a name, however often the history repeats it.
func (q *Request) toolName(text []byte) string {
	name, known := q.names[string(text)]
	if !known && len(text) <= maxName {
		name = toolName(string(text))
		q.names[name] = name
	}
	return name
}

// mark notes a cache marker, if there is one, and the life that it asks for.
func (q *Request) mark(marker jsonscan.Value) {
	if marker.Exists() {
		q.Cache.Marked = true
		q.keepFor(marker.Get("ttl"))
	}
}

// keepFor notes a cache life such as "1h".
func (q *Request) keepFor(life jsonscan.Value) {
	if asked, err := time.ParseDuration(string(life.Text())); err == nil {
		q.Cache.Life = max(q.Cache.Life, asked)
	}
}

// partOf returns the part of the prompt that a message's role stands for.
func partOf(role jsonscan.Value) string {
	switch string(role.Text()) {
	case "system", "developer":
		return work.PartSystem
	case "assistant", "model":
		return work.PartAssistant
	}
	return work.PartUser
}
