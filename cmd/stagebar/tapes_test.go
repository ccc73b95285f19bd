package main

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

// recordTape records two calls of the test agent on "tape", and returns the flag for a
// proxy whose server has stopped.
func (s shell) recordTape() (proxy string) {
	o := s.exits(0, underRun("--record tape --out live --proxy BASE_URL="+s.mock()+"/v1", "chat", "chat")...)
	testkit.Has(s.t, o.stderr, "recorded the replies to 2 requests")
	stopped := httptest.NewServer(nil)
	stopped.Close()
	return "--proxy BASE_URL=" + stopped.URL + "/v1"
}

func TestAGoAgentIsReplayedInEveryPass(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	proxy := s.recordTape()
	testkit.Lacks(t, testkit.Read(t, s.dir, "tape"), "CANARY")

	testkit.Write(t, s.dir, ".gitignore", "# build output\nfat/\n")
	s.ok(underRun(proxy+" --replay tape --pace 0 --warmup 1 --runs 2 --out replayed", "chat", "chat")...)
	const figures = "wire.[calls,errors,input_tokens,output_tokens]"
	testkit.Equal(t, s.run("replayed").Summary(figures), s.run("live").Summary(figures))
	testkit.Has(t, s.ok("report", "replayed"), "was replayed")
	testkit.Equal(t, s.json("[changed_settings,changed_noted.#.key,ignore_rules_added]", "diff", "live", "replayed"),
		`[[],["endpoint","pace","tape"],[".gitignore: fat/"]]`)
}

func TestRunFailsOffTheTape(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	replay := s.recordTape() + " --replay tape"
	testkit.Has(t, s.exits(1, underRun(replay+" --runs 3", "chat", "chat", "chat")...).stderr,
		"left the tape tape after 2 of its 2 requests: it asked for POST /v1/chat/completions for m")

	testkit.Write(t, s.dir, "tape", strings.Replace(testkit.Read(t, s.dir, "tape"), "tick", "tock", 1))
	s.refuses(1, "damaged at line 2", underRun(replay, "print=BASE_URL")...)
}

func TestTapeFlagsThatMakeNoSense(t *testing.T) {
	s := newShell(t)
	for flags, cause := range map[string]string{
		"--record a --replay b": "choose --record or --replay", "--pace 0": "needs --replay", "--replay a": "needs a proxy",
		"--replay a --pace -1": "from 0 to 1000", "--replay a --pace NaN": "from 0 to 1000", "--replay=": "name of a file",
	} {
		s.refuses(2, cause, underRun(flags, "print=PATH")...)
	}
}
