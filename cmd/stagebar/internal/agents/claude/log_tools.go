package claude

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/work"
)

const (
	// bashTimeout holds unless a call gives another.
	bashTimeout = 2 * time.Minute
	// raisedTimeout is the most that a call may ask for, and so the most that BASH_DEFAULT_TIMEOUT_MS is taken to be.
	raisedTimeout = 10 * time.Minute
	// killLag is how long the agent may take to stop a command that has run out of time.
	killLag = 5 * time.Second
	// firstProgress is by when a command has had a line of progress, in a version that writes those.
	firstProgress = 3 * time.Second
	// searchTimeout is ripgrep's, where it is longest.
	searchTimeout = time.Minute
	// longestFetch is far more than it takes to get a page, and to have a model sum it up.
	longestFetch = 5 * time.Minute
	// instant is the limit for a tool that only changes the agent's own state.
	instant = 1500 * time.Millisecond
)

var (
	// alongside are the tools that run together. Any other waits for those before it in its reply.
	alongside    = strings.Fields("Read Grep Glob Agent Task WebFetch WebSearch LSP ToolSearch")
	instantTools = strings.Fields("TodoWrite TaskCreate TaskUpdate TaskList TaskGet EnterPlanMode")
)

func (a *thread) ask(l *line, block agentlog.Value) {
	id := block.Get("id").Text()
	call := a.Ask(id, agentlog.Name(block.Get("name").JSON()), l.at)
	if call == nil {
		return
	}
	var input gjson.Result
	if command.Reads(call.Name) || call.Name == "Agent" || call.Name == "Task" {
		input = block.Get("input").JSON()
	}
	call.Command, call.Alongside = command.OfTool(call.Name, input).Command, slices.Contains(alongside, call.Name)
	switch {
	case command.IsShellTool(call.Name):
		call.Limit, call.RaisedLimit = bashTimeout+killLag, raisedTimeout+killLag
		if own := agentlog.Length(input.Get("timeout"), time.Millisecond); own > 0 {
			call.Limit, call.RaisedLimit = own+killLag, 0
		}
	case call.Name == "Grep", call.Name == "Glob":
		call.Limit, call.Person = searchTimeout, agentlog.SeldomAsked
	case call.Name == "WebFetch":
		call.Limit = longestFetch
	case call.Name == "Agent", call.Name == "Task":
		call.AgentType = agentlog.Name(input.Get("subagent_type"))
	case slices.Contains(instantTools, call.Name):
		call.Limit = instant
	}
	if call.Polls && call.Command.Name == "" {
		named := a.tasks[cmp.Or(input.Get("task_id").Str, input.Get("bash_id").Str)]
		call.Command.Name = cmp.Or(named.what, a.lastTask.what)
	}
	if a.unattended {
		call.Person = agentlog.NotAsked
	}
	if result, found := a.early[id]; found {
		delete(a.early, id)
		var earlier line
		earlier.parse(result.line)
		a.toolResult(&earlier, result.block)
	}
}

func (a *thread) callStarted(l *line) {
	a.marksStarts = true
	if id := l.Get("toolUseId").Str; a.Pending(id) != nil {
		a.Pending(id).Began = l.at
	} else {
		a.began[id] = l.at
	}
}

type earlyResult struct{ line, block agentlog.Value }

// mostEarly bounds the results that wait for their calls.
const mostEarly = 64

// timedOut is a record of how long a command ran.
var timedOut = regexp.MustCompile(`(?m)^Command timed out after ((?: ?\d{1,4}(?:\.\d+)?[hms])+)$`)

func (a *thread) toolResult(l *line, result agentlog.Value) {
	callID := result.Get("tool_use_id").Text()
	call := a.Answer(callID, l.at)
	if call == nil {
		if len(a.early) < mostEarly {
			a.early[callID] = earlyResult{l.Clone(), result.Clone()}
		}
		return
	}
	call.Failed, call.Began = result.Get("is_error").IsTrue(), cmp.Or(a.began[callID], call.Began)
	delete(a.began, callID)
	a.readDetails(call, l)
	readDecision(call, l.decision.JSON())
	if !call.Failed {
		return
	}
	text := result.Get("content").Text()
	if match := timedOut.FindStringSubmatch(text); match != nil && call.Began == 0 {
		ran, _ := time.ParseDuration(strings.ReplaceAll(match[1], " ", "")) // The pattern is that of a duration.
		call.Began = l.at - int64(ran)
	}
	if strings.HasPrefix(text, "The user doesn't want to") || l.details.Is("User rejected tool use") {
		call.Failed = false
		if call.Began == 0 && call.Person != agentlog.NotAsked { // Or else it was stopped while it ran.
			call.Person = agentlog.Declined
		}
	}
	call.Failed = call.Failed && call.Person != agentlog.Declined &&
		!strings.Contains(text, "[Request interrupted by user")
}

func (a *thread) readDetails(call *agentlog.Tool, l *line) {
	var length time.Duration
	var taskID string
	for key, value := range l.details.Members {
		switch string(key.Written()) {
		case "durationMs", "totalDurationMs":
			length = agentlog.Length(value.JSON(), time.Millisecond)
		case "durationSeconds":
			length = agentlog.Length(value.JSON(), time.Second)
		case "agentId":
			call.AgentID = agentlog.Name(value.JSON())
		case "agentType":
			call.AgentType = cmp.Or(agentlog.Name(value.JSON()), call.AgentType)
		case "backgroundTaskId", "taskId", "runId":
			taskID = agentlog.Name(value.JSON())
			call.Launches = call.Launches || key.Is("backgroundTaskId")
		case "status":
			call.Launches = call.Launches || value.Is("async_launched")
		}
	}
	if length > 0 && call.Began == 0 {
		call.Began = l.at - int64(length)
	}
	if call.Launches {
		a.lastTask = task{a.Turn, call.Command.Name}
		if !command.IsShellTool(call.Name) {
			a.lastTask.what = work.SubAgentWork
		}
		a.tasks[call.ID], a.tasks[cmp.Or(taskID, call.AgentID, call.ID)] = a.lastTask, a.lastTask
	}
	if len(a.threads) == 1 {
		return
	}
	if sub := a.threads["in "+call.ID]; sub != nil && !call.Launches && !call.Failed {
		sub.finalAnswer(l, l.details)
	}
}

// finalAnswer adds a sub-agent's last call, which is in no line of progress. Its tool's result has its tokens.
func (a *thread) finalAnswer(l *line, details agentlog.Value) {
	if a.Turn == nil || a.IsAnswered() || !details.Get("usage").Exists() {
		return
	}
	last := a.AddReply(a.model, l.at)
	readUsage(last, message{usage: details.Get("usage")})
	last.Key = a.answerKey(last)
}

// readDecision reads who let a call run, which recent versions record.
func readDecision(call *agentlog.Tool, decision gjson.Result) {
	if !decision.Exists() {
		return
	}
	source := decision.Get("source").Str
	// A rule that a person once made has that person as its source too.
	byRule := decision.Get("reasonType").Exists() && source == "user_permanent" || source == "config" || source == "hook"
	switch {
	case byRule:
		call.Person, call.HasHooks = agentlog.NotAsked, true
	case !strings.HasPrefix(source, "user"):
		call.Person = agentlog.NotAsked
	case decision.Get("decision").Str == "reject":
		call.Person = agentlog.Declined
	default:
		call.Person, call.HasHooks = agentlog.Approved, true
	}
}

// limitUnstarted is for a version that notes when each call begins. One that has neither begun nor ended is waiting.
func limitUnstarted(last *agentlog.Turn) {
	for _, call := range last.Tools {
		if call.End == 0 && call.Began == 0 {
			call.Limit, call.RaisedLimit = instant, 0
		}
	}
}

// limitSilentCommands is for a version that notes the progress of each command that takes a while.
// One with no such line was quick.
func limitSilentCommands(turns []*agentlog.Turn) {
	for _, turn := range turns {
		for _, call := range turn.Tools {
			if call.Name == "Bash" && call.Began == 0 {
				call.Limit, call.RaisedLimit = firstProgress, 0
			}
		}
	}
}

// toolTotal is the agent's own sum of its tools' time, since it was started.
type toolTotal struct {
	since int64
	total time.Duration
}

func readToolTotal(l *line) toolTotal {
	if total := l.Get("totalToolDuration"); total.Type == gjson.Number {
		return toolTotal{l.Get("startTime").Int() * int64(time.Millisecond), agentlog.Length(total, time.Millisecond)}
	}
	return toolTotal{}
}

// apply dates the calls that have no start of their own, where the total leaves them next to
// nothing. The rest of their time was then their hooks'.
func (t toolTotal) apply(turns []*agentlog.Turn) {
	left, stamped := int64(t.total), int64(0)
	var undated []*agentlog.Tool
	for _, turn := range turns {
		for _, call := range turn.Tools {
			switch {
			case t.since <= 0 || call.Asked < t.since || call.End == 0 || !command.IsShellTool(call.Name):
			case call.Began != 0:
				left -= call.End - call.Began
			case call.HasHooks && call.Person == agentlog.NotAsked:
				undated, stamped = append(undated, call), stamped+call.End-call.Asked
			}
		}
	}
	const little = 0.2
	if share := float64(max(left, 0)) / float64(max(stamped, 1)); share < little {
		for _, call := range undated {
			call.Began = call.End - int64(share*float64(call.End-call.Asked))
		}
	}
}
