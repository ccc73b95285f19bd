package cline

import (
	"cmp"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/work"
)

// taskFile holds the rows of a task's chat in an editor, in a folder that is named after the task.
const taskFile = "ui_messages.json"

func isTask(head gjson.Result) bool {
	kind := head.Get("0.type").Str
	return head.IsArray() && (kind == "say" || kind == "ask") && head.Get("0.ts").Exists()
}

// toolNames has the tools by what a row calls them.
var toolNames = map[string]string{
	"editedExistingFile": "replace_in_file", "newFileCreated": "write_to_file", "fileDeleted": "apply_patch",
	"readFile": "read_file", "listFilesTopLevel": "list_files", "listFilesRecursive": "list_files",
	"searchFiles": "search_files", "listCodeDefinitionNames": "list_code_definition_names",
	"command": "execute_command", "followup": "ask_followup_question", "browser_action_launch": "browser_action",
}

var workingFolder = regexp.MustCompile(`# Current Working Directory \((.+?)\) Files`)

// task reads rows, each of which is stamped when it first showed. So a reply is known to have lasted until
// its last block began, and a tool lasts until the next request. A row that asks has waited for a person.
type task struct {
	agentlog.Conversation
	turn agentlog.Turn  // what all its turns have in common
	open *agentlog.Tool // the tool under way
}

func readTask(log agentlog.Log, rows gjson.Result) {
	t := task{Conversation: log.NewConversation()}
	t.turn.Session = strconv.FormatInt(rows.Get("0.ts").Int(), 10) // A task's id is about that.
	if path := log.Source().Path; filepath.Base(path) == taskFile {
		t.turn.Session = filepath.Base(filepath.Dir(path))
	}
	for _, row := range rows.ForEach {
		if at := agentlog.Millis(row.Get("ts")); at == 0 {
			log.Skip()
		} else {
			t.row(row, at)
		}
	}
	for _, turn := range t.Turns {
		turn.Folder = t.turn.Folder
	}
	t.Finish()
}

func (t *task) row(row gjson.Result, at int64) {
	asks := row.Get("type").Str == "ask"
	switch kind := cmp.Or(row.Get("say").Str, row.Get("ask").Str); kind {
	case "task", "user_feedback":
		if t.closeTool(at); t.Turn == nil {
			t.begin(at)
		}
	case "api_req_started":
		t.closeTool(at)
		t.request(row, at)
	case "text", "reasoning":
		t.streamed(at)
	case "tool", "command", "use_mcp_server", "browser_action_launch", "followup":
		t.closeTool(at)
		t.streamed(at)
		t.tool(kind, row.Get("text").Str, asks, at)
	case "checkpoint_created":
		if t.open != nil && t.open.Person == agentlog.NotAsked {
			t.closeTool(at)
		}
	case "completion_result", "plan_mode_respond", "api_req_failed", "mistake_limit_reached":
		t.closeTool(at)
		t.streamed(at)
		if last := t.LastReply(); last != nil && kind == "api_req_failed" {
			last.Fail(gjson.Result{})
		}
		t.End()
	case "resume_task", "resume_completed_task": // The task was stopped, and may have lain for days.
		t.open = nil
		t.End()
	}
}

func (t *task) begin(at int64) {
	turn := t.turn
	turn.Start = at
	t.Begin(turn)
}

func (t *task) request(row gjson.Result, at int64) {
	if t.Turn == nil {
		t.begin(at)
	}
	info := gjson.Parse(row.Get("text").Str)
	if t.turn.Folder == "" {
		if match := workingFolder.FindStringSubmatch(info.Get("request").Str); match != nil {
			t.turn.Folder = strings.Clone(match[1])
		}
	}
	r := t.AddCall(agentlog.Name(row.Get("modelInfo.modelId")), at, at)
	r.Key, r.Cost, r.GoesOn = "cline "+t.turn.Session+row.Get("ts").Raw, agentlog.Dollars(info.Get("cost")), true
	r.Usage = agentlog.WithCache(work.Usage{
		InputTokens:      agentlog.Count(info.Get("tokensIn")),
		OutputTokens:     agentlog.Count(info.Get("tokensOut")),
		CachedTokens:     agentlog.Count(info.Get("cacheReads")),
		CacheWriteTokens: agentlog.Count(info.Get("cacheWrites")),
	})
	switch reason := info.Get("cancelReason").Str; reason {
	case "":
	case "user_cancelled":
		r.Interrupted = true
	default:
		r.Fail(gjson.Result{})
	}
}

// streamed notes that the model was still writing, unless a tool of its reply has run since.
func (t *task) streamed(at int64) {
	if last := t.LastReply(); last != nil && len(last.Asked) == 0 {
		t.ExtendReply(at)
	}
}

func (t *task) tool(kind, text string, asks bool, at int64) {
	if t.LastReply() == nil {
		return
	}
	about := gjson.Parse(text)
	name := cmp.Or(toolNames[kind], kind)
	switch server, tool := agentlog.Name(about.Get("serverName")), agentlog.Name(about.Get("toolName")); {
	case kind == "tool":
		name = cmp.Or(toolNames[about.Get("tool").Str], agentlog.Name(about.Get("tool")))
	case kind == "use_mcp_server" && tool != "":
		name = "mcp__" + server + "__" + tool
	}
	t.open = t.Ask(strconv.Itoa(len(t.Turn.Tools)), strings.Clone(name), at)
	if t.open == nil {
		return
	}
	t.Reach(at)
	if kind == "command" {
		t.open.Command = command.OfLine(strings.TrimSuffix(text, "REQ_APP")) // That marks one which the model calls risky.
	}
	if t.open.Person = agentlog.NotAsked; asks {
		t.open.Person = agentlog.Approved
	}
	if asks && dialect.ToolStage(name) == work.Apply {
		t.open.Limit = math.MaxInt64 // The model's writing of the edit cannot be told from the wait for its approval.
	}
}

// closeTool ends the tool under way. An edit shows while the model is writing it, and takes no time of its own.
func (t *task) closeTool(at int64) {
	call := t.open
	if t.open = nil; call == nil {
		return
	}
	if call.Person == agentlog.NotAsked && dialect.ToolStage(call.Name) == work.Apply && len(t.LastReply().Asked) == 1 {
		t.ExtendReply(at)
		call.Asked = max(call.Asked, at)
	}
	t.Answer(call.ID, at)
}
