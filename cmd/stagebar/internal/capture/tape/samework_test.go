package tape

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/internal/testkit"
)

// withResults returns a Responses request in which the model has called a tool for each result, one after another.
func withResults(results ...string) string {
	items := `{"role":"user","content":"go"}`
	for i, text := range results {
		output, _ := json.Marshal(text)
		items += fmt.Sprintf(`,{"type":"function_call","call_id":"c%d","name":"exec"},`+
			`{"type":"function_call_output","call_id":"c%[1]d","output":%s}`, i, output)
	}
	return `{"model":"m","input":[` + items + `]}`
}

// inPieces streams a tool's arguments three bytes at a time.
func inPieces(arguments string) (events []string) {
	for ; arguments != ""; arguments = arguments[min(3, len(arguments)):] {
		piece, _ := json.Marshal(arguments[:min(3, len(arguments))])
		events = append(events, fmt.Sprintf("data: {\"type\":\"d\",\"index\":1,\"delta\":{\"json\":%s}}\n\n", piece))
	}
	return events
}

// streamedIn joins those pieces again.
func streamedIn(body string) (arguments string) {
	for _, document := range documents([]byte(body)) {
		arguments += document.Get("delta.json").Str
	}
	return arguments
}

func TestAnIDFromAToolIsMapped(t *testing.T) {
	for _, c := range []struct{ recorded, uses, live, want string }{
		{
			`{"chunk_id":"5df39c","wall":0.50,"session_id":24088}`, `poll({session_id: 24088, ms: 30000})`,
			`{"chunk_id":"abcdef","wall":1,"session_id":917}`, `poll({session_id: 917, ms: 30000})`,
		},
		{
			"Running in background with ID: bqwertyui. Output: /t/bqwertyui.out", `{"file":"/t/bqwertyui.out"}`,
			"Running in background with ID: b12345678. Output: /t/b12345678.out", `{"file":"/t/b12345678.out"}`,
		},
		{"Script running with cell ID 3", `{"cell_id":"3","n":3}`, "Script running with cell ID 4", `{"cell_id":"4","n":3}`},
		{"started\n4711\n", "true\nkill 4711", "started\n100234\n", "true\nkill 100234"},
		{"[main 1a2b3c4] fix", "git show 1a2b3c4", "warning: slow\n[main fedcbad] fix", "git show 1a2b3c4"},
		{"[main 1a2b3c4] fix", "git show 1a2b3c4", "[main fedcbad] fix", "git show fedcbad"},
		// These are no ids.
		{"took 500 ms", `{"timeout":500}`, "took 612 ms", `{"timeout":500}`},
		{"page10.js\npage22.js", "cat page10.js", "page22.js\npage10.js", "cat page10.js"},
	} {
		var got string
		agent := func(result string) func(string) {
			return func(base string) { got = streamedIn(post(t, base+"/v1/responses", withResults(result))) }
		}
		path := record(t, streaming(inPieces(c.uses)...), agent(c.recorded))
		mustReplay(t, path, agent(c.live))
		testkit.Equal(t, got, c.want)
		testkit.Lacks(t, testkit.Read(t, path), "5df39c", "background", "started")
	}
}

func TestToolsMustEndAsTheyDid(t *testing.T) {
	const (
		ok, bad, goesOn = `{"exit_code":0}`, `{"exit_code":1}`, `{"session_id":24088}`
		notThere        = "write_stdin failed: Unknown process id 24088"
	)
	for _, c := range []struct {
		recorded, live []string
		want           string
	}{
		{[]string{bad, ok}, []string{bad, ok}, "<nil>"},
		{[]string{ok, ok}, []string{ok, bad}, "before request 2 of 2, the tool exec failed where"},
		{[]string{bad}, []string{ok}, "1 tool call succeeded that had failed in the recording<nil>"},
		{[]string{goesOn, ok}, []string{goesOn, notThere}, "polled a command that is not there"},
		{[]string{goesOn, ok}, []string{goesOn, goesOn}, "was still running"},
		// A command that has become quicker needs no polls.
		{[]string{goesOn, goesOn, ok}, []string{ok, notThere, notThere}, "<nil>"},
		{[]string{goesOn, bad}, []string{bad, notThere}, "<nil>"},
		{[]string{goesOn, ok}, []string{bad, notThere}, "failed where in the recording it had succeeded"},
		{[]string{goesOn, ok}, []string{bad, ok}, "failed where in the recording it had gone on running"},
	} {
		agent := func(results []string) func(string) {
			return func(base string) {
				for i := range results {
					post(t, base+"/v1/responses", withResults(results[:i+1]...))
				}
			}
		}
		note, err := replay(t, record(t, counting(), agent(c.recorded)), agent(c.live))
		testkit.Has(t, note+fmt.Sprint(err), c.want)
	}
}

func TestHowEachAgentSaysThatAToolFailed(t *testing.T) {
	for text, want := range map[string]resultState{
		`{"type":"tool_result","is_error":true,"content":"no such file"}`:              failed,
		`{"type":"tool_result","is_error":false,"content":"0 errors, exit code 0"}`:    succeeded,
		`{"functionResponse":{"response":{"error":"no such file"}}}`:                   failed,
		`{"functionResponse":{"response":{"output":"Output: no\nExit Code: 2"}}}`:      failed,
		`{"toolResult":{"status":"error"}}`:                                            failed,
		`{"role":"tool","content":"Error: no such file"}`:                              failed,
		`{"output":[{"text":"Script failed\nWall time 0.0 seconds"}]}`:                 failed,
		`{"output":"Wall time: 1 seconds\nProcess exited with code 127\nOutput:"}`:     failed,
		`{"output":"Wall time: 1 seconds\nProcess running with session ID 5\nOutput"}`: running,
	} {
		testkit.Equal(t, stateOf(text), want)
	}
}

func TestATapeOfFormat1FailsWhereItsIDsAreOld(t *testing.T) {
	agent := func(result string) func(string) {
		return func(base string) { post(t, base+"/v1/responses", withResults(result)) }
	}
	text := strings.Replace(testkit.Read(t, record(t, counting(), agent("ok"))), magic+"2", magic+"1", 1)
	path := testkit.Write(t, t.TempDir(), "tape", text) + "/tape"
	_, err := replay(t, path, agent("write_stdin failed: Unknown process id 1"))
	testkit.Has(t, fmt.Sprint(err), "format 1 cannot map: record it again")
	note, err := replay(t, path, agent("Error: no"))
	testkit.Must(t, err)
	testkit.Has(t, note, "1 tool call failed")
}

// withPrograms is a mode whose pass had these programs.
type withPrograms struct {
	Mode
	lives []processes.Life
}

func (m withPrograms) EndPass(ok bool) (string, error) {
	m.Ran(m.lives)
	return m.Mode.EndPass(ok)
}

func TestAProgramThatHadFinishedMustFinish(t *testing.T) {
	now := time.Now()
	life := func(name string, from, to time.Duration) processes.Life {
		return processes.Life{Name: name, Start: now.Add(from * time.Minute), Seen: now.Add(to * time.Minute)}
	}
	server, built := life("npm run dev", -9, 9), life("npm run build", -9, -5)
	path := t.TempDir() + "/tape"
	recording, err := Record(path)
	testkit.Must(t, err)
	pass := func(mode Mode, lives ...processes.Life) error {
		mode.BeginPass(true)
		timeChunks(t, mode.Transport(slowModel("a", nil)))
		_, err := withPrograms{mode, lives}.EndPass(true)
		return err
	}
	testkit.Must(t, pass(recording, server, built))
	testkit.Lacks(t, testkit.Read(t, path), "npm")

	player, err := Play(path, 0)
	testkit.Must(t, err)
	testkit.Must(t, pass(player, server, built, life("git gc", -1, 1), life("npm run build", 8, 9)))
	testkit.Has(t, fmt.Sprint(pass(player, server, life("npm run build", -9, 1))), "npm run build was still running")
}

func TestARetryRepeatsAResultButNotItsFailure(t *testing.T) {
	agent := func(first, second string) func(string) {
		return func(base string) {
			post(t, base+"/v1/responses", withResults(first))
			post(t, base+"/v1/responses", withResults(first))
			post(t, base+"/v1/responses", withResults(first, second))
		}
	}
	path := record(t, counting(), agent(`{"session_id":1}`, `{"exit_code":1}`))
	mustReplay(t, path, agent(`{"exit_code":1}`, "write_stdin failed: Unknown process id 1"))
}
