package tape

import (
	"hash/crc32"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

// result is what a tape keeps of a tool's result: whose it is, and how it ended.
type result struct {
	Call  uint32      `json:"call"` // a hash of the call's id
	Ended resultState `json:"ended,omitempty"`
}

type resultState string

const (
	succeeded resultState = ""
	failed    resultState = "failed"
	running   resultState = "running" // the tool has returned, and its command goes on
	gone      resultState = "gone"    // a poll found no such command
)

// liveResult is a result as it passes.
type liveResult struct {
	result
	tool, text string
}

// newResults returns the results that follow the model's last turn in a request.
func newResults(path string, body []byte) (results []liveResult) {
	api := modelapi.RouteOf(path).API
	if api == "" || !isJSON(body) {
		return nil
	}
	var request modelapi.Request
	request.Read(api, "", body)
	for _, item := range slices.Backward(request.Items) {
		if item.Part == work.PartAssistant {
			break
		}
		if item.Part == work.PartToolResult {
			text := string(item.Body.Raw())
			results = append(results, liveResult{result{crc32.ChecksumIEEE(item.CallID), stateOf(text)}, item.Name, text})
		}
	}
	slices.Reverse(results)
	return results
}

// Most formats have no field for how a command ended, so agents say it in the text. A file that
// a tool reads may have such words too, but then it has them in the recording and in the replay.
var (
	saysGone    = regexp.MustCompile(`write_stdin failed: [Uu]nknown (?:process|session) id`)
	saysRunning = regexp.MustCompile(`(?:Process|Script) running with (?:session|cell) ID|\\"session_id\\": ?\d`)
	saysFailed  = regexp.MustCompile(`(?i:exit[ _]?(?:code|status)|exited with(?: exit)? (?:code|status))` +
		`[\\":= ]*-?[1-9]|` +
		`"(?:content|text|output)": ?"(?:Script failed|(?i:error)\b|apply_patch verification failed)`)
)

// stateOf reads a result, which is JSON.
func stateOf(text string) resultState {
	marks := gjson.GetMany(text, "is_error", "status", "toolResult.status", "functionResponse.response.error")
	isMarked := marks[0].Bool() || marks[1].Str == "failed" || marks[2].Str == "error" || marks[3].Exists()
	switch {
	case saysGone.MatchString(text):
		return gone
	case isMarked, saysFailed.MatchString(text):
		return failed
	case saysRunning.MatchString(text):
		return running
	}
	return succeeded
}

// counterpart returns the live result that stands for a recorded one. Parallel tools may end in another
// order, so the call's id decides. An agent that makes up those ids keeps the order of the calls.
func counterpart(recorded []result, index int, live []liveResult) (liveResult, bool) {
	isSameCall := func(r liveResult) bool { return r.Call == recorded[index].Call }
	if at := slices.IndexFunc(live, isSameCall); at >= 0 && recorded[index].Call != 0 {
		return live[at], true
	}
	if len(live) == len(recorded) {
		return live[index], true
	}
	return liveResult{}, false
}
