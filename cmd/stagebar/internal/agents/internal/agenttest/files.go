package agenttest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/testkit"
)

// At returns the time of a made-up log that is some milliseconds after its start.
func At(millis int) time.Time { return origin.Add(time.Duration(millis) * time.Millisecond) }

var stamp = regexp.MustCompile(`"?@\d+`)

// Stamped writes out the times in a text: @1500 in Unix milliseconds, and "@1500" as a date.
// It joins a line that begins with a tab to the one before.
func Stamped(text string) string {
	return stamp.ReplaceAllStringFunc(strings.ReplaceAll(text, "\n\t", ""), func(match string) string {
		quote, digits, _ := strings.Cut(match, "@")
		millis, _ := strconv.Atoi(digits) // They are digits.
		if quote != "" {
			return quote + At(millis).Format(time.RFC3339Nano)
		}
		return strconv.FormatInt(At(millis).UnixMilli(), 10)
	})
}

// placeVariables move the agents' logs.
var placeVariables = strings.Fields(`CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME XDG_DATA_HOME XDG_CONFIG_HOME APPDATA
	OPENCODE_DB QWEN_HOME QWEN_RUNTIME_DIR PI_CODING_AGENT_DIR PI_CODING_AGENT_SESSION_DIR COPILOT_HOME
	CLINE_DIR CLINE_DATA_DIR CLINE_SESSION_DATA_DIR`)

// Home gives the test a home with some files, as pairs of a path and a text. No variable leads out of it.
func Home(t *testing.T, pairs ...string) string {
	t.Helper()
	home := testkit.Write(t, t.TempDir(), pairs...)
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for _, variable := range placeVariables {
		t.Setenv(variable, "")
	}
	return home
}

// Load reads some inputs as report does, or else the usual places. It lists the sessions as
// "agent id version project title".
func Load(t *testing.T, options input.Options, inputs ...string) (r Reading, sessions []string) {
	t.Helper()
	options.Titles, options.Warn = true, func(warning string) { t.Error(warning) }
	run, err := input.Load(t.Context(), inputs, options, nil)
	testkit.Must(t, err)
	for _, s := range run.Sessions() {
		text := fmt.Sprintln(s.Agent, s.ID, s.Version, s.Project, run.Titles[s.ID])
		sessions = append(sessions, strings.Join(strings.Fields(text), " "))
	}
	return Reading{Timeline: run.Timeline, Notes: strings.Join(run.Notes, " ")}, sessions
}

// Sessions is [Load] for the sessions alone.
func Sessions(t *testing.T, inputs ...string) []string {
	t.Helper()
	_, sessions := Load(t, input.Options{}, inputs...)
	return sessions
}

// Doing returns what a log that is being written says of the session, at a time.
func Doing(t *testing.T, text string, millis int) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "log")
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
	file, err := agentlog.ReadLatest(t.Context(), agents.Logs(), path)
	testkit.Must(t, err)
	activity, _ := file.Now(At(millis))
	return activity.Doing
}

// Until returns the lines of a log before the first that has a mark.
func Until(t *testing.T, text, mark string) string {
	t.Helper()
	testkit.Has(t, text, mark)
	before, _, _ := strings.Cut(text, mark)
	return before[:strings.LastIndexByte(before, '\n')+1]
}

// Owners lists the stretches that were a person's or a hook's, as "name start-end".
func (r Reading) Owners() (parts []string) {
	for _, n := range r.Nodes {
		if name := strings.Trim(n.Name, "()"); name == "approval" || name == "hooks" {
			from, to := time.Unix(0, n.Start).Sub(origin), time.Unix(0, n.End).Sub(origin)
			parts = append(parts, fmt.Sprintf("%s %d-%d", name, from.Milliseconds(), to.Milliseconds()))
		}
	}
	return parts
}
