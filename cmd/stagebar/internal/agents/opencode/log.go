package opencode

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
)

// Log reads opencode's database, and what opencode export writes.
var Log = agentlog.Format{
	Title: "opencode", Service: "opencode", Command: "opencode",
	Places: places, FileNames: []string{"opencode*.db"},
	Tables: []string{"session", "message", "part"}, ReadDatabase: readDatabase,
	RecognizesDocument: recognizesExport, ReadDocument: readExport,
	SubAgentTools: []string{"task"},
	Untold: "counts retries, and the agent's work before a request, such as most git snapshots, " +
		"as the model's time. It leaves out the call for a title.",
}

// places returns files, since the folder also has a git repository for each project.
// A build of another channel than the releases has a database of its own.
func places(home string) []string {
	dir := filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "opencode")
	all := []string{filepath.Join(dir, "opencode.db")}
	entries, _ := os.ReadDir(dir) // The usual file is then reported.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "opencode-") && filepath.Ext(entry.Name()) == ".db" {
			all = append(all, filepath.Join(dir, entry.Name()))
		}
	}
	switch moved := os.Getenv("OPENCODE_DB"); {
	case filepath.IsAbs(moved):
		all = append(all, moved)
	case moved != "" && moved != ":memory:":
		all = append(all, filepath.Join(dir, moved))
	}
	return all
}

func recognizesExport(head gjson.Result) bool {
	return strings.HasPrefix(head.Get("info.id").Str, "ses_")
}

func readExport(log agentlog.Log, export gjson.Result) {
	info := export.Get("info")
	s := newSession(log, about{
		id: info.Get("id").Str, parent: info.Get("parentID").Str, agent: info.Get("agent").Str,
		folder: info.Get("directory").Str, version: info.Get("version").Str, title: info.Get("title").Str,
		created: agentlog.Millis(info.Get("time.created")),
	})
	for _, message := range export.Get("messages").ForEach {
		s.message(message.Get("info"), message.Get("parts").Array())
	}
	s.Finish()
}

// about is what is known of a session beside its messages.
type about struct {
	id, parent, project, agent, folder, version, title string
	created                                            int64
}

// session reads the messages of one session, in order. A message of the model's lasts until its tools have run.
type session struct {
	agentlog.Conversation
	log       agentlog.Log
	turn      agentlog.Turn // what all its turns have in common
	created   int64
	snapshots snapshots
	// busyUntil is when the model's last message was complete. isCompacting says that the agent is doing so by itself.
	busyUntil    int64
	isCompacting bool
}

func newSession(log agentlog.Log, a about) *session {
	name := func(text string) string { return agentlog.Name(gjson.Result{Type: gjson.String, Str: text}) }
	turn := agentlog.Turn{Session: name(a.id), Folder: strings.Clone(a.folder), Version: name(a.version)}
	if a.parent != "" {
		turn.SubAgent = &agentlog.SubAgent{Parent: name(a.parent), ID: turn.Session, Type: name(a.agent)}
	}
	log.SetTitle(turn.Session, a.title)
	return &session{Conversation: log.NewConversation(), log: log, turn: turn, created: a.created}
}

func (s *session) message(info gjson.Result, parts []gjson.Result) {
	switch at, role := agentlog.Millis(info.Get("time.created")), info.Get("role").Str; {
	case at != 0 && role == "user":
		s.prompt(parts, at)
	case at != 0 && role == "assistant":
		s.answer(info, parts, at)
	default:
		s.log.Skip()
	}
}

// prompt opens a turn, unless the agent has written the message itself around a compaction, or a person
// has put in a word while it was at work.
func (s *session) prompt(parts []gjson.Result, at int64) {
	wasCompacting, isMadeUp := s.isCompacting, len(parts) > 0
	s.isCompacting = false
	for _, part := range parts {
		isMadeUp = isMadeUp && part.Get("synthetic").Bool()
		s.isCompacting = s.isCompacting || part.Get("type").Str == "compaction" && part.Get("auto").Bool()
	}
	if s.Turn != nil && (s.isCompacting || wasCompacting && isMadeUp || at < s.busyUntil && s.IsUnderWay()) {
		return
	}
	s.begin(max(at, s.busyUntil))
}

// begin opens a turn. One from before the session was made came with a fork.
func (s *session) begin(at int64) {
	turn := s.turn
	turn.Start, turn.IsCopy = at, at < s.created
	s.Begin(turn)
}
