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
	isThreaded := has("parentUuid") || has("isSidechain")
	isMessage := has("uuid") && has("message")
	isOfSession := has("sessionId") || has("leafUuid") || has("snapshot")
	return isThreaded || has("type") && (isMessage || isOfSession)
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
	gjson.Result
	kind, uuid, mode, entrypoint string
	at                           int64
	session, agent, message      gjson.Result
	details, decision            gjson.Result // of a tool's result
	request, effort              gjson.Result // of a reply
	isSidechain, isAutomatic     bool
	isCopy                       bool
}

// parseLine passes over the line once, where a look-up for each member would do so many times.
func parseLine(json gjson.Result) *line {
	l := &line{Result: json}
	for key, value := range json.ForEach {
		switch key.Str {
		case "type":
			l.kind = value.Str
		case "uuid":
			l.uuid = value.Str
		case "timestamp":
			l.at = agentlog.Time(value)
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
			l.mode = value.Str
		case "entrypoint":
			l.entrypoint = value.Str
		case "isSidechain":
			l.isSidechain = value.Bool()
		case "isMeta", "isCompactSummary":
			l.isAutomatic = l.isAutomatic || value.Bool()
		case "forkedFrom":
			l.isCopy = true
		}
	}
	return l
}

// parser reads one log.
type parser struct {
	log agentlog.Log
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

func (p *parser) Read(json gjson.Result) bool {
	l := parseLine(json)
	if l.mode != "" {
		p.unattended = l.mode == "bypassPermissions" || l.mode == "dontAsk" || l.entrypoint == "sdk-cli"
	}
	switch read := readers[l.kind]; {
	case l.kind == "api-request-shape", l.kind == "api-request-blob":
		p.prompts.note(l)
	case l.kind == "cost-state":
		p.totals = readToolTotal(l)
		p.rates.note(l)
	case l.kind == "ai-title", l.kind == "custom-title":
		if p.isRenamed = p.isRenamed || l.kind == "custom-title"; !p.isRenamed || l.kind == "custom-title" {
			p.log.SetTitle(agentlog.Name(l.session), cmp.Or(l.Get("customTitle").Str, l.Get("aiTitle").Str))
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

func (p *parser) isRepeated(id string) bool {
	hash := maphash.String(p.seed, id)
	_, seen := p.seen[hash]
	p.seen[hash] = struct{}{}
	return seen && id != ""
}

func (p *parser) threadOf(l *line) *thread {
	id := agentlog.Name(l.agent)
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
