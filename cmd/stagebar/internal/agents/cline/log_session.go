package cline

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/model/work"
)

// sessionSuffix ends the name of a session's messages. Those of its sub-agents are in the same folder.
const sessionSuffix = ".messages.json"

func isSession(head gjson.Result) bool {
	return head.Get("updated_at").Exists() && head.Get("agent").Str != "" && head.Get("sessionId").Exists()
}

// session reads messages, each of which is stamped at its end.
type session struct {
	agentlog.Conversation
	turn   agentlog.Turn   // what all its turns have in common
	person agentlog.Person // whether a tool of this turn can need an approval
	// checkpoints has when each was made. The agent saves the project in git before a turn's first request.
	checkpoints []int64
}

func readSession(log agentlog.Log, document gjson.Result) {
	id := agentlog.Name(document.Get("sessionId"))
	s := session{Conversation: log.NewConversation()}
	s.turn = agentlog.Turn{Session: id, Version: agentlog.Name(document.Get("origin.version"))}
	root, _, isSubAgent := strings.Cut(id, "__")
	if isSubAgent {
		s.turn.SubAgent = &agentlog.SubAgent{Parent: root, ID: id, Type: agentlog.Name(document.Get("agent"))}
	}
	if dir := filepath.Dir(log.Source().Path); filepath.Base(dir) == root {
		manifest := agentlog.ReadBeside(filepath.Join(dir, root+".json"))
		s.turn.Folder = strings.Clone(gjson.Get(manifest, "cwd").Str)
		log.SetTitle(root, gjson.Get(manifest, "metadata.title").Str)
		for _, made := range gjson.Get(manifest, "metadata.checkpoint.history.#.createdAt").ForEach {
			s.checkpoints = append(s.checkpoints, agentlog.Millis(made))
		}
		slices.Sort(s.checkpoints)
	}
	for _, message := range document.Get("messages").ForEach {
		switch at, role := agentlog.Millis(message.Get("ts")), message.Get("role").Str; {
		case at != 0 && role == "user":
			s.user(message, at)
		case at != 0 && role == "assistant":
			s.reply(message, at)
		case !message.Get("metadata").Exists(): // What the agent adds itself may have no time.
			log.Skip()
		}
	}
	s.SplitBatches()
	s.Finish()
}

func (s *session) user(message gjson.Result, at int64) {
	content, hasResults := message.Get("content"), false
	for _, block := range content.ForEach {
		if block.Get("type").Str == "tool_result" {
			hasResults = true
			s.result(block, at)
		}
	}
	// A span of 0 marks the agent's own reminders.
	if span := message.Get("metadata.userRunSpan"); hasResults || span.Exists() && span.Num == 0 || s.IsSteered(at) {
		s.Prepared(at)
		return
	}
	s.begin(at)
	s.person = agentlog.MaybeAsked
	if strings.HasPrefix(cmp.Or(content.Str, content.Get("0.text").Str), `<user_input mode="yolo"`) {
		s.person = agentlog.NotAsked
	}
}

func (s *session) begin(at int64) {
	turn := s.turn
	turn.Start = at
	s.Begin(turn)
}

func (s *session) result(block gjson.Result, at int64) {
	call := s.Answer(block.Get("tool_use_id").Str, at)
	if call == nil {
		return
	}
	call.Failed = block.Get("is_error").Bool() || block.Get("content.0.success").Type == gjson.False
	if call.Name == "submit_and_exit" && !call.Failed {
		s.End()
	}
}

func (s *session) reply(message gjson.Result, at int64) {
	if message.Get("metadata.displayOnly").Bool() {
		return
	}
	if s.Turn == nil {
		s.begin(at)
	}
	if later, _ := slices.BinarySearch(s.checkpoints, at); later > 0 && s.turn.SubAgent == nil {
		s.Prepared(s.checkpoints[later-1])
	}
	r, counts := s.AddCall(agentlog.Name(message.Get("modelInfo.id")), 0, at), message.Get("metrics")
	r.Key, r.Cost = "cline "+message.Get("id").Str+message.Get("ts").Raw, agentlog.Dollars(counts.Get("cost"))
	if counts.Get("inputTokens").Num > 0 {
		r.Usage = work.Usage{
			InputTokens:      agentlog.Count(counts.Get("inputTokens")),
			OutputTokens:     agentlog.Count(counts.Get("outputTokens")),
			CachedTokens:     agentlog.Count(counts.Get("cacheReadTokens")),
			CacheWriteTokens: agentlog.Count(counts.Get("cacheWriteTokens")),
		}
	}
	for _, block := range message.Get("content").ForEach {
		if block.Get("type").Str != "tool_use" {
			continue
		}
		if call := s.AskWith(block.Get("id").Str, block.Get("name"), block.Get("input"), at); call != nil {
			call.Person = s.person
		}
	}
}

// subAgentFolder returns a session's own folder, which has its sub-agents' messages too.
func subAgentFolder(path string) string {
	if dir := filepath.Dir(path); filepath.Base(dir)+sessionSuffix == filepath.Base(path) {
		return dir
	}
	return ""
}
