package gemini

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
)

// Log reads the chats under .gemini/tmp: JSON Lines, or a document in older versions.
var Log = agentlog.Format{
	Title: "Gemini CLI", Service: "gemini-cli", Command: "gemini",
	Places: places, Recognizes: recognizes, NewParser: newParser, SubAgentFolder: subAgentFolder,
	RecognizesDocument: recognizesDocument, ReadDocument: readDocument, FileNames: []string{"session-*.json"},
	SubAgentTools: []string{"invoke_agent", "delegate_to_agent"},
	Untold: "has no version and no first token, and times tools only by the batch. " +
		"Its side calls and retries count as the next model call's time, without their tokens.",
}

func recognizes(line gjson.Result) bool {
	return line.Get("projectHash").Exists() && line.Get("sessionId").Exists() ||
		line.Get("type").Str == "gemini" && line.Get("id").Exists()
}

func recognizesDocument(head gjson.Result) bool {
	return head.Get("projectHash").Exists() && head.Get("messages").IsArray()
}

func places(home string) []string {
	home = cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home)
	// In the sandbox of macOS it writes below .cache.
	return append([]string{filepath.Join(home, ".gemini", "tmp")},
		agentlog.Existing(filepath.Join(home, ".cache", ".gemini", "tmp"))...)
}

// subAgentFolder returns the folder that is named after a session. A log's name ends in the start of that name.
func subAgentFolder(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	entries, _ := os.ReadDir(filepath.Dir(path)) // Without them, the report says that a sub-agent is missing.
	for _, entry := range entries {
		if short, _, isID := strings.Cut(entry.Name(), "-"); isID && entry.IsDir() && strings.HasSuffix(name, "-"+short) {
			return filepath.Join(filepath.Dir(path), entry.Name())
		}
	}
	return ""
}

// parser reads one chat. A message is stamped at its end, and is written again whenever it changes.
// Messages that are later taken out of the history have taken their time all the same.
type parser struct {
	agentlog.Conversation
	log     agentlog.Log
	session agentlog.Turn // what all its turns have in common
	model   string
	// seen has the messages by id, each with its call if it is one.
	seen map[string]*agentlog.Reply
	// prompted is the time of a prompt that has no reply yet. A compaction's summary looks like one at first.
	prompted int64
	// typed is that of the last message that looked like a command. It was a prompt if a reply follows.
	typed int64
	asked map[string]bool // the ids of the last reply's tools
}

func newParser(log agentlog.Log) agentlog.Parser {
	return &parser{Conversation: log.NewConversation(), log: log, seen: map[string]*agentlog.Reply{}}
}

func readDocument(log agentlog.Log, chat gjson.Result) {
	p := newParser(log).(*parser)
	p.read(chat)
	for _, message := range chat.Get("messages").ForEach {
		if !p.read(message) {
			log.Skip()
		}
	}
	p.Finish()
}

func (p *parser) Read(line agentlog.Value) bool { return p.read(line.JSON()) }

func (p *parser) read(line gjson.Result) bool {
	switch {
	case line.Get("type").Exists():
		return p.message(line)
	case line.Get("sessionId").Exists():
		p.header(line)
	case line.Get("$set").Exists():
		p.log.SetTitle(p.session.Session, line.Get("$set.summary").Str)
	case line.Get("$rewindTo").Exists():
		p.prompted = 0
	default:
		return line.Get("$patch").Exists()
	}
	return true
}

// header takes from the log's place what the log lacks: PROJECT/chats/[PARENT/]NAME, beside PROJECT/.project_root.
func (p *parser) header(line gjson.Result) {
	id, dir := agentlog.Name(line.Get("sessionId")), filepath.Dir(p.log.Source().Path)
	p.session = agentlog.Turn{Session: id}
	if line.Get("kind").Str == "subagent" {
		p.session.SubAgent = &agentlog.SubAgent{Parent: id, ID: id}
		if filepath.Base(filepath.Dir(dir)) == "chats" {
			p.session.SubAgent.Parent, dir = filepath.Base(dir), filepath.Dir(dir)
		}
	}
	if filepath.Base(dir) == "chats" {
		p.session.Folder = strings.TrimSpace(agentlog.ReadBeside(filepath.Join(filepath.Dir(dir), ".project_root")))
	}
	p.log.SetTitle(id, line.Get("summary").Str)
}

func (p *parser) message(message gjson.Result) bool {
	id, at := message.Get("id").Str, agentlog.Time(message.Get("timestamp"))
	if at == 0 {
		return false
	}
	if r, isSeen := p.seen[id]; isSeen {
		p.update(r, message)
		return true
	}
	var r *agentlog.Reply
	content := message.Get("content")
	text := cmp.Or(content.Str, content.Get("0.text").Str)
	switch message.Get("type").Str {
	case "user":
		p.user(content, text, at)
	case "gemini":
		r = p.reply(message, text, at)
	case "info", "warning":
		if strings.HasPrefix(text, "Request cancelled") && p.isAtWork() {
			p.Interrupt(p.model, at)
		}
	case "error":
		if cause, isAPIs := strings.CutPrefix(text, "[API Error"); isAPIs && p.isAtWork() {
			p.AddCall(p.model, 0, at).Fail(gjson.Get(strings.TrimLeft(cause, ": "), "error.code"))
			p.End()
		}
	default:
		return false
	}
	if id != "" {
		p.seen[strings.Clone(id)] = r
	}
	return true
}

func (p *parser) user(content gjson.Result, text string, at int64) {
	switch {
	case content.Get("0.functionResponse").Exists(), p.session.SubAgent != nil && p.Turn != nil:
		p.Prepared(at)
	case strings.HasPrefix(text, "<session_context>"), strings.HasPrefix(text, "<hook_context>"): // the agent's own
	case strings.HasPrefix(text, "/"), strings.HasPrefix(text, "?"):
		p.typed = at
	default:
		p.prompted = at
	}
}

// isAtWork opens the turn of a prompt that is waiting, and reports whether a turn is under way.
func (p *parser) isAtWork() bool {
	if p.prompted != 0 {
		turn := p.session
		turn.Start, p.prompted = p.prompted, 0
		p.Begin(turn)
	}
	return p.IsUnderWay()
}

func (p *parser) Lose() { p.Ready = 0 }

func (p *parser) Finish() {
	p.isAtWork()
	p.SplitBatches()
	p.Conversation.Finish()
}
