package claude

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Recent versions log what each request is made of: its tools and system prompt as a shape, each
// message once as a blob, and the request itself as the hashes of those. So a prompt can be
// weighed with no proxy. Only sizes are kept.
type prompts struct {
	shapes   map[string]*shape
	blobs    map[string]sizes
	requests map[string]*weighed
}

// shape is the tools and the system prompt.
type shape struct {
	agentlog.PromptParts
	system uint64 // a hash of its size, and of the start of each block
	tools  int    // how many of the parts are tools
}

// The parts of the messages, and their sizes in that order.
var messageParts = [...]string{work.PartUser, work.PartAssistant, work.PartToolResult}

type sizes [len(messageParts)]int64

// history is a request's messages. Each request shares most of them with the one before.
type history struct {
	before *history
	length int64
	sizes  sizes // of all up to here
}

var noHistory = &history{}

// weighed is one request.
type weighed struct {
	*shape
	history *history
	base    *weighed // the request that it continues
	kept    *history // what it has of that one's messages
	reply   *agentlog.Reply
}

func (p *prompts) note(l *line) {
	if p.shapes == nil {
		*p = prompts{map[string]*shape{}, map[string]sizes{}, map[string]*weighed{}}
	}
	if l.kind == "api-request-shape" {
		p.shapes[l.sent.shape] = shapeOf(l.Value.Get("shape"))
		return
	}
	var blob sizes
	part := 0
	if l.message.Get("role").Is("assistant") {
		part = 1
	}
	content := l.message.Get("content")
	if !content.Is("") {
		blob[part] = agentlog.Size(content)
	}
	for block := range content.Elements {
		if block.Get("type").Is("tool_result") {
			blob[len(blob)-1] += agentlog.Size(block)
		} else {
			blob[part] += agentlog.Size(block)
		}
	}
	p.blobs[l.Value.Get("hash").Text()] = blob
}

func shapeOf(json agentlog.Value) *shape {
	s := &shape{}
	for tool := range json.Get("tools").Elements {
		if !tool.Get("defer_loading").IsTrue() { // Such a tool is not in the prompt until the model asks for it.
			s.Names = append(s.Names, work.PartTools+"/"+agentlog.Name(tool.Get("name").JSON()))
			s.Bytes = append(s.Bytes, agentlog.Size(tool))
		}
	}
	system := json.Get("system")
	s.tools, s.system = len(s.Names), xxhash.Sum64(system.Raw())
	s.Names, s.Bytes = append(s.Names, work.PartSystem), append(s.Bytes, agentlog.Size(system))
	return s
}

// weigh returns nil for a request whose parts are not in the log.
func (p *prompts) weigh(l *line) *weighed {
	w, keep := &weighed{shape: p.shapes[l.sent.shape], base: p.requests[l.sent.base], kept: noHistory}, l.sent.keep
	if w.shape == nil || keep > 0 && w.base == nil {
		return nil
	}
	if w.base != nil {
		for w.kept = w.base.history; w.kept.length > max(keep, 0); {
			w.kept = w.kept.before
		}
	}
	w.history = w.kept
	for hash := range l.sent.tail.Elements {
		next := &history{w.history, w.history.length + 1, w.history.sizes}
		for part, size := range p.blobs[string(hash.Written())] {
			next.sizes[part] += size
		}
		w.history = next
	}
	p.requests[l.sent.id] = w
	return w
}

func sum(bytes []int64) (total int64) {
	for _, size := range bytes {
		total += size
	}
	return total
}

// answeredBy gives a reply the weight of its request.
func (w *weighed) answeredBy(r *agentlog.Reply) {
	w.reply = r
	r.Prompt = &agentlog.Prompt{
		Head: &w.PromptParts, Messages: agentlog.PromptParts{Names: messageParts[:], Bytes: w.history.sizes[:]},
		Bytes: sum(w.Bytes) + sum(w.history.sizes[:]),
	}
	if w.base == nil || w.base.reply == nil {
		return
	}
	r.Prompt.Continues = w.base.reply
	before, now := w.base.Names[:w.base.tools], w.Names[:w.tools]
	switch {
	case !slices.Equal(before, now) || !slices.Equal(w.base.Bytes[:w.base.tools], w.Bytes[:w.tools]):
		r.Prompt.Break = work.BreakTools
		if at := slices.IndexFunc(now, func(tool string) bool { return !slices.Contains(before, tool) }); at >= 0 {
			r.Prompt.Tool, r.Prompt.Change = strings.TrimPrefix(now[at], work.PartTools+"/"), "added"
		}
	case w.base.system != w.system:
		r.Prompt.Break, r.Prompt.Reused = work.BreakSystem, sum(w.Bytes[:w.tools])
	default:
		r.Prompt.Reused = sum(w.Bytes) + sum(w.kept.sizes[:])
	}
}
