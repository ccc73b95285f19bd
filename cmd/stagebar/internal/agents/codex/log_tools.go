package codex

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/work"
)

// personUnder says whether a call is put to a person, under a turn's settings.
func personUnder(settings gjson.Result) agentlog.Person {
	switch reviewer := settings.Get("approvals_reviewer").Str; {
	case settings.Get("approval_policy").Str == "never", reviewer == "auto_review", reviewer == "guardian_subagent":
		return agentlog.NotAsked
	case settings.Get("approval_policy").Str == "on-request":
		return agentlog.SeldomAsked // unless the model asks to leave the sandbox
	}
	return agentlog.MaybeAsked
}

// commands remembers what a poll may be waiting for. A command that outlasts its call goes on
// under a number, which differs on every run.
type commands struct {
	byNumber map[string]string
	last     string
	// open is the call under way, and worked how long the commands that it ran have taken, by their own records.
	open   *agentlog.Tool
	worked time.Duration
	ended  int64 // when the last of those did
}

var (
	runningAs = regexp.MustCompile(`(?:(cell|session) ID |"?(cell|session)_id\\?"?\s*[:=]\s*\\?"?)(\w+)`)
	// wallTime heads the result of a command, and ownSeconds is in one that is JSON. A script's time, which has
	// no colon, includes the wait for approval.
	wallTime   = regexp.MustCompile(`Wall time: ([\d.]+)`)
	ownSeconds = regexp.MustCompile(`"(?:wall_time|duration)_seconds":([\d.]+)`)
	// aborted is the whole result of a call that a person stopped. Its time includes the wait for approval too.
	aborted = regexp.MustCompile(`^(Wall time: [\d.]+ seconds\n)?aborted by user`)
)

func numberIn(text string) string {
	if match := runningAs.FindStringSubmatch(text); match != nil {
		return match[1] + match[2] + match[3]
	}
	return ""
}

// yieldLimit is the longest that exec_command waits for its command, with the time to start it.
const yieldLimit = 35 * time.Second

func (p *parser) ask(item gjson.Result, at int64) {
	name := cmp.Or(agentlog.Name(item.Get("name")), strings.TrimSuffix(agentlog.Name(item.Get("type")), "_call"))
	if namespace := agentlog.Name(item.Get("namespace")); strings.HasPrefix(namespace, "mcp__") {
		name = strings.TrimSuffix(namespace, "__") + "__" + name
	}
	arguments := item.Get("arguments")
	for _, key := range []string{"input", "action"} {
		if !arguments.Exists() {
			arguments = item.Get(key)
		}
	}
	ran := command.OfTool(name, arguments)
	call := p.Ask(item.Get("call_id").Str, cmp.Or(ran.Tool, name), at)
	if call == nil {
		return
	}
	call.Command, call.Person, call.Alongside = ran.Command, p.person, true
	if p.person != agentlog.NotAsked && strings.Contains(arguments.Raw, "require_escalated") {
		call.Person = agentlog.MaybeAsked // A rule may allow it.
	}
	if timeout := agentlog.Length(gjson.Get(arguments.Str, "timeout_ms"), time.Millisecond); timeout > 0 {
		call.Limit = timeout + 5*time.Second
	} else if name == "exec_command" {
		call.Limit = yieldLimit
	}
	switch {
	case name == "wait_agent":
		call.Command.Name = work.SubAgentWork
	case call.Polls && call.Command.Name == "":
		call.Command.Name = cmp.Or(p.commands.byNumber[numberIn(arguments.Str)], p.commands.last)
	case call.Command.Name != "":
		p.commands.last = call.Command.Name
	}
	p.commands.open, p.commands.worked, p.commands.ended = call, 0, 0
}

// toolEvent reads the record of a command, an MCP call or a sub-agent. That of a script's is
// under an id of its own, and belongs to the call under way.
func (p *parser) toolEvent(event gjson.Result, at int64) {
	record, id := event, event.Get("call_id")
	if item := event.Get("item"); item.Exists() {
		record, id = item, item.Get("id")
	}
	call := cmp.Or(p.Pending(id.Str), p.commands.open)
	if call == nil || call.End != 0 {
		return
	}
	switch record.Get("type").Str {
	case "SubAgentActivity", "collab_agent_spawn_end":
		if call.ID == id.Str {
			call.AgentID = cmp.Or(agentlog.Name(record.Get("agent_thread_id")), agentlog.Name(record.Get("new_thread_id")))
		}
	case "McpToolCall", "mcp_tool_call_end":
		about := record
		if invocation := record.Get("invocation"); invocation.Exists() {
			about = invocation
		}
		if server, tool := agentlog.Name(about.Get("server")), agentlog.Name(about.Get("tool")); tool != "" &&
			call.Command.Name == "" {
			call.Name = "mcp__" + server + "__" + tool
		}
		fallthrough
	case "CommandExecution", "exec_command_end":
		length := agentlog.Length(record.Get("duration.secs"), time.Second) + agentlog.Length(record.Get("duration.nanos"), 1)
		beganEarlier := at-int64(length) < call.Asked-int64(time.Second) // An earlier call has left it running.
		if call == p.commands.open && record.Get("duration").Exists() && !beganEarlier {
			p.commands.worked, p.commands.ended = p.commands.worked+max(length, 1), at
		}
	}
}

// workedIn adds up the commands' own times in the blocks of a result. What a command has printed does not count.
func workedIn(blocks []string) (worked time.Duration) {
	for _, block := range blocks {
		matches := wallTime.FindAllStringSubmatch(block, 1)
		switch {
		case aborted.MatchString(block):
			continue
		case matches == nil, strings.HasPrefix(block, "{"):
			matches = ownSeconds.FindAllStringSubmatch(block, -1)
		}
		for _, match := range matches {
			worked += max(agentlog.Length(gjson.Parse(match[1]), time.Second), 1)
		}
	}
	return worked
}

func (p *parser) toolResult(callID string, output gjson.Result, at int64) {
	call := p.Answer(callID, at)
	if call == nil {
		return
	}
	texts := []string{output.Str}
	for _, block := range output.ForEach {
		texts = append(texts, block.Get("text").Str)
	}
	text := strings.Join(texts, "")
	worked, ended := workedIn(texts), at
	if call == p.commands.open && p.commands.worked > 0 { // A script may go on after its last command.
		worked, ended = max(worked, p.commands.worked), p.commands.ended
	}
	// A script may have started a command that is still running, and that no record has yet.
	number := numberIn(text)
	if worked > 0 && !call.Polls && !strings.HasPrefix(number, "cell") {
		call.Began = ended - int64(worked)
		if time.Duration(at-ended) > max(worked, time.Second) { // Most of the time was the script's own.
			call.Command.Name = ""
		}
	}
	if number != "" && call.Command.Name != "" {
		if p.commands.byNumber == nil {
			p.commands.byNumber = map[string]string{}
		}
		p.commands.byNumber[number] = call.Command.Name
	}
	wasStopped := aborted.MatchString(text) && call.Person == agentlog.MaybeAsked
	if call.Began == 0 && (wasStopped || strings.Contains(text, "rejected by user")) {
		call.Person = agentlog.Declined
	}
	call.AgentID = cmp.Or(call.AgentID, agentlog.Name(gjson.Get(output.Str, "agent_id")))
}
