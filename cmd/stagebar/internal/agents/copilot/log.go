package copilot

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
)

// families begin the kinds of event that Copilot CLI writes, of which there are dozens.
var families = strings.Fields(`session user assistant tool permission subagent hook system abort
	model skill mcp tool_search external_tool human_response`)

func isKnown(kind string) bool {
	family, _, _ := strings.Cut(kind, ".")
	return slices.Contains(families, family)
}

func recognizes(line gjson.Result) bool {
	kind := line.Get("type").Str
	return kind == "session.start" && line.Get("data.sessionId").Exists() ||
		strings.Contains(kind, ".") && isKnown(kind) && line.Get("data").Exists() && line.Get("parentId").Exists()
}

func places(home string) []string {
	return []string{filepath.Join(cmp.Or(os.Getenv("COPILOT_HOME"), filepath.Join(home, ".copilot")), "session-state")}
}

// parser reads the events of one session, among which are those of its sub-agents.
// What it calls a turn is one step: a model call, and its tools.
type parser struct {
	log       agentlog.Log
	main      *thread
	threads   []*thread
	subAgents map[string]*thread // by id, or in older versions by the call that started them
	askers    map[string]*thread // by the id of a tool call
	session   agentlog.Turn      // what all its turns have in common
	// logsApprovals says that a tool with no request for permission had none. Older versions keep none.
	logsApprovals bool
	requests      map[string]*agentlog.Tool // the open ones, by id
	hooks         map[string]int64          // when each that is running began, by id
}

// thread is the conversation of the main agent, or of one sub-agent.
type thread struct {
	agentlog.Conversation
	subAgent *agentlog.SubAgent
	model    string
	// isAsking says that a step has begun, and has no reply yet. reply is that of the step under way.
	isAsking bool
	reply    *agentlog.Reply
	// notified says that background work has ended since the last step. compacting is when a compaction began.
	notified   bool
	compacting int64
	hook       hook // the last that ran
}

func newParser(log agentlog.Log) agentlog.Parser {
	main := &thread{Conversation: log.NewConversation()}
	return &parser{
		log: log, main: main, threads: []*thread{main}, subAgents: map[string]*thread{}, askers: map[string]*thread{},
		requests: map[string]*agentlog.Tool{}, hooks: map[string]int64{},
	}
}

func (p *parser) Read(value agentlog.Value) bool {
	line := value.JSON()
	kind, data, at := line.Get("type").Str, line.Get("data"), agentlog.Time(line.Get("timestamp"))
	if at == 0 || !isKnown(kind) {
		return false
	}
	t := p.threadOf(line, data)
	switch kind {
	case "session.start":
		p.session.Session, p.session.Version = agentlog.Name(data.Get("sessionId")), agentlog.Name(data.Get("copilotVersion"))
		fallthrough
	case "session.resume":
		t.Say("", at)
		p.session.Folder = cmp.Or(strings.Clone(data.Get("context.cwd").Str), p.session.Folder)
		t.model = cmp.Or(agentlog.Name(data.Get("selectedModel")), t.model)
	case "session.model_change":
		t.model = cmp.Or(agentlog.Name(data.Get("newModel")), t.model)
	case "subagent.started":
		p.subAgentStarted(line, data)
	case "user.message":
		if t.Turn == nil || data.Get("delivery").Str != "steering" && !t.IsSteered(at) {
			p.begin(t, at)
		}
	case "system.notification":
		t.notified = true
	case "abort", "session.shutdown":
		if t.stop(kind == "abort", at); kind == "session.shutdown" {
			t.Say(agentlog.Exited, at)
		}
	default:
		p.step(t, kind, line, at)
		p.tool(t, kind, data, at)
	}
	return true
}

func (p *parser) threadOf(line, data gjson.Result) *thread {
	id := cmp.Or(line.Get("agentId").Str, data.Get("parentToolCallId").Str)
	if id == "" {
		return p.main
	}
	return p.subAgent(id)
}

func (p *parser) subAgent(id string) *thread {
	if p.subAgents[id] == nil {
		id = strings.Clone(id)
		t := &thread{Conversation: p.log.NewConversation(), subAgent: &agentlog.SubAgent{Parent: p.session.Session, ID: id}}
		p.subAgents[id], p.threads = t, append(p.threads, t)
	}
	return p.subAgents[id]
}

func (p *parser) subAgentStarted(line, data gjson.Result) {
	callID := strings.Clone(data.Get("toolCallId").Str)
	t := p.subAgent(cmp.Or(line.Get("agentId").Str, callID))
	t.subAgent.CallID, t.subAgent.Type = callID, agentlog.Name(data.Get("agentName"))
	t.model, p.subAgents[callID] = cmp.Or(agentlog.Name(data.Get("model")), t.model), t
	p.begin(t, agentlog.Time(line.Get("timestamp")))
}

func (p *parser) begin(t *thread, at int64) {
	turn := p.session
	turn.Start, turn.SubAgent = at, t.subAgent
	t.Begin(turn)
	if t.hook.isJustBefore("userPromptSubmitted", at) { // The prompt is written down after its hook.
		t.Turn.Start = min(t.hook.from, at)
		t.AddHook(t.hook.kind, t.hook.from, t.hook.to)
	}
	t.isAsking, t.reply, t.notified = false, nil, false
}

// stop ends a turn. Only a person's abort is sure to come while the agent is still at work.
func (t *thread) stop(isAbort bool, at int64) {
	if isAbort && t.IsUnderWay() {
		t.Interrupt(t.model, at)
	}
	t.End()
	t.isAsking, t.reply = false, nil
}

func (p *parser) Lose() {
	for _, t := range p.threads {
		t.Ready, t.reply = 0, nil
	}
}

func (p *parser) Finish() {
	for _, t := range p.threads {
		if !p.logsApprovals {
			t.doubtApprovals()
		}
		t.Finish()
	}
}
