package claude

import (
	"cmp"
	"hash/maphash"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
)

// bookkeeping are the kinds of line that say nothing of time or tokens. The last two are a workflow's journal.
var bookkeeping = strings.Fields(`summary queue-operation file-history-snapshot file-history-delta
	last-prompt agent-name agent-color agent-setting tag mode permission-mode pr-link worktree-state
	atis-latch tools-used declined-call api-request-route fork-context-ref content-replacement bridge-session
	attribution-snapshot task-summary started result`)

func recognizes(line gjson.Result) bool {
	has := func(key string) bool { return line.Get(key).Exists() }
	isOfSession := has("sessionId") || has("leafUuid") || has("snapshot") || has("uuid") && has("message")
	return isOfSession && has("type") || has("parentUuid") || has("isSidechain")
}

// places has the usual one too, since the variable is often set for one profile only.
func places(home string) []string {
	if moved := os.Getenv("CLAUDE_CONFIG_DIR"); moved != "" {
		return []string{filepath.Join(moved, "projects"), filepath.Join(home, ".claude", "projects")}
	}
	return []string{filepath.Join(home, ".claude", "projects")}
}

// subAgentFolder returns SESSION/subagents for SESSION.jsonl.
func subAgentFolder(path string) string {
	return filepath.Join(strings.TrimSuffix(path, ".jsonl"), "subagents")
}

// line is a line of the log, with the members that most have. It is stamped when what it
// holds was complete, and a reply has a line for each block of its content.
type line struct {
	agentlog.Value
	kind, mode               string
	uuid, entrypoint         agentlog.Value
	at                       int64
	session, agent, message  agentlog.Value
	details, decision        agentlog.Value // of a tool's result
	request, effort          agentlog.Value // of a reply
	isSidechain, isAutomatic bool
	isCopy                   bool
	// sent has the members of a request's line.
	sent struct {
		id, shape, base string
		tail            agentlog.Value
		keep            int64
	}
}

// Get finds what few lines have, by its path.
func (l *line) Get(path string) gjson.Result { return gjson.GetBytes(l.Raw(), path) }

func (l *line) parse(json agentlog.Value) {
	*l = line{Value: json}
	for key, value := range json.Members {
		l.set(key, value)
	}
}

func (l *line) set(key, value agentlog.Value) {
	switch string(key.Written()) {
	case "type":
		l.kind = value.Text()
	case "uuid":
		l.uuid = value
	case "timestamp":
		l.at = agentlog.Time(value.JSON())
	case "sessionId":
		l.session = value
	case "agentId":
		l.agent = value
	case "message":
		l.message = value
	case "toolUseResult":
		l.details = value
	case "permissionDecision":
		l.decision = value
	case "requestRef":
		l.request = value
	case "effort":
		l.effort = value
	case "permissionMode":
		l.mode = value.Text()
	case "entrypoint":
		l.entrypoint = value
	case "isSidechain":
		l.isSidechain = value.IsTrue()
	case "isMeta", "isCompactSummary":
		l.isAutomatic = l.isAutomatic || value.IsTrue()
	case "forkedFrom":
		l.isCopy = true
	default:
		l.setOfRequest(key, value)
	}
}

func (l *line) setOfRequest(key, value agentlog.Value) {
	switch string(key.Written()) {
	case "id":
		l.sent.id = value.Text()
	case "shapeHash":
		l.sent.shape = value.Text()
	case "base":
		l.sent.base = value.Text()
	case "tail":
		l.sent.tail = value
	case "keep":
		l.sent.keep = value.JSON().Int()
	}
}

// parser reads one log.
type parser struct {
	log  agentlog.Log
	line line // the one that is being read
	// Some versions write a sub-agent's lines among the main agent's.
	threads map[string]*thread
	// seen has a hash of each line's id, since resuming a session can write its past again.
	seen    map[uint64]struct{}
	seed    maphash.Seed
	prompts prompts

	// unattended says that nobody is there to be asked, or that approvals are off.
	unattended bool
	// showsProgress says that this version notes how each command that takes a while is getting on.
	showsProgress bool
	marksStarts   bool // this version notes when each call begins
	totals        toolTotal
	rates         rates
	isRenamed     bool   // a person has given the session a title
	folder        string // in which the session began
}

func newParser(log agentlog.Log) agentlog.Parser {
	return &parser{log: log, threads: map[string]*thread{}, seen: map[uint64]struct{}{}, seed: maphash.MakeSeed()}
}

// readers take the kinds of line that have a time.
var readers = map[string]func(*thread, *line){
	"user": (*thread).user, "assistant": (*thread).assistant, "system": (*thread).system,
	"attachment": (*thread).attachment, "progress": (*thread).progress,
	"api-request": (*thread).request, "call-started": (*thread).callStarted,
}

func (p *parser) Read(json agentlog.Value) bool {
	l := &p.line
	l.parse(json)
	if l.mode != "" {
		p.unattended = l.mode == "bypassPermissions" || l.mode == "dontAsk" || l.entrypoint.Is("sdk-cli")
	}
	switch read := readers[l.kind]; {
	case l.kind == "api-request-shape", l.kind == "api-request-blob":
		p.prompts.note(l)
	case l.kind == "cost-state":
		p.totals = readToolTotal(l)
		p.rates.note(l)
	case l.kind == "ai-title", l.kind == "custom-title":
		if p.isRenamed = p.isRenamed || l.kind == "custom-title"; !p.isRenamed || l.kind == "custom-title" {
			p.log.SetTitle(agentlog.Name(l.session.JSON()), cmp.Or(l.Get("customTitle").Str, l.Get("aiTitle").Str))
		}
	case read == nil:
		return slices.Contains(bookkeeping, l.kind)
	case l.at == 0:
		p.Lose()
		return false
	case !p.isRepeated(l.uuid):
		read(p.threadOf(l), l)
	}
	return true
}

func (p *parser) isRepeated(id agentlog.Value) bool {
	if id.Is("") {
		return false
	}
	hash := maphash.Bytes(p.seed, id.Written())
	_, seen := p.seen[hash]
	p.seen[hash] = struct{}{}
	return seen
}

func (p *parser) threadOf(l *line) *thread {
	if t := p.threads[string(l.agent.Written())]; t != nil && (!l.agent.Is("") || !l.isSidechain) {
		return t
	}
	id := agentlog.Name(l.agent.JSON())
	if id == "" && l.isSidechain {
		id = "sidechain"
	}
	return p.thread(id)
}

func (p *parser) thread(id string) *thread {
	if p.threads[id] == nil {
		p.threads[id] = newThread(p, id)
	}
	return p.threads[id]
}

func (p *parser) Lose() {
	for _, t := range p.threads {
		t.Ready = 0
	}
}

func (p *parser) Finish() {
	if main := p.threads[""]; main != nil {
		p.totals.apply(main.Turns)
		p.rates.apply(main.Turns)
		if p.marksStarts && main.Turn != nil {
			limitUnstarted(main.Turn)
		}
		if p.showsProgress {
			limitSilentCommands(main.Turns)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(p.threads)) {
		p.threads[id].Finish()
	}
}
