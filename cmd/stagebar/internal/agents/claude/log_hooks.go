package claude

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/model/command"
)

// hookName returns the name of a hook's script. It is empty for one that runs inside the agent.
func hookName(hook gjson.Result) string {
	switch line := hook.Get("command").Str; {
	case hook.Get("promptText").Exists(): // Its command is then a prompt too.
		return "prompt hook"
	case line == "callback", line == "function":
		return ""
	default:
		return command.OfLine(line).Name
	}
}

// hookBegan reads the line that some versions write as they start a hook. call may be nil.
func (a *thread) hookBegan(l *line, hook gjson.Result, call *agentlog.Tool) {
	switch event := hook.Get("hookEvent").Str; {
	case event == "Stop" && a.stopHooks == 0:
		a.stopHooks = l.at
		a.Say(cmp.Or(hookName(hook), "hook"), l.at)
	case event == "PreToolUse" && call != nil:
		if name := hookName(hook); name != "" && !slices.Contains(call.Hooks, name) {
			call.Hooks, call.HasHooks = append(call.Hooks, name), true
		}
	}
}

// hookEnded reads the line that recent versions write for a hook that had something to say.
func (a *thread) hookEnded(l *line, hook gjson.Result) {
	length, name := agentlog.Length(hook.Get("durationMs"), time.Millisecond), hookName(hook)
	if length == 0 || hook.Get("hookEvent").Str == "Stop" { // The summary has those.
		return
	}
	callID := hook.Get("toolUseID").Str
	for _, call := range slices.Backward(a.Turn.Tools[max(len(a.Turn.Tools)-mostEarly, 0):]) {
		// Within a call's stamps, it only names the time that is found not to be the call's.
		if call.ID == callID && (call.End == 0 || l.at-call.End < int64(length)/2) {
			if name != "" && !slices.Contains(call.Hooks, name) {
				call.Hooks, call.HasHooks = append(call.Hooks, name), true
			}
			return
		}
	}
	a.AddHook(name, l.at-int64(length), l.at)
}

// stopped reads the summary of the hooks at the end of a turn, which all start together.
// Without a length for each, they cannot be timed apart.
func (a *thread) stopped(l *line) {
	var untimed []string
	var longest int64
	hooks := l.Get("hookInfos").Array()
	lengthOf := func(hook gjson.Result) int64 { return int64(agentlog.Length(hook.Get("durationMs"), time.Millisecond)) }
	for _, hook := range hooks {
		longest = max(longest, lengthOf(hook))
		if name := hookName(hook); name != "" && !slices.Contains(untimed, name) {
			untimed = append(untimed, name)
		}
	}
	if longest == 0 && a.Ready != 0 {
		a.AddHook(strings.Join(untimed, " + "), max(a.stopHooks, a.Turn.End), l.at)
	}
	for _, hook := range hooks {
		a.AddHook(hookName(hook), l.at-longest, l.at-longest+lengthOf(hook))
	}
	a.stopHooks = 0
	a.Say("", l.at)
	a.Prepared(l.at)
}
