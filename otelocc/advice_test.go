package otelocc_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
)

// readEach reads files with a model call each. Every result names the given file.
func readEach(s *scripted, tool, named string, files ...string) testkit.Folder {
	ctx, turn := s.Tracer.Start(s.T.Context(), "turn")
	c := task("compare a.go with the others")
	for i := range len(files) + 1 {
		request := s.format.requestOf(c)
		for _, file := range files[:i] {
			request = strings.NewReplacer(`"path":"CANARY"`, "\x00", `\"path\":\"CANARY\"`, "\x01", `"arguments":"CANARY"`,
				"\x02").
				Replace(request)
			at := strings.IndexAny(request, "\x00\x01\x02")
			template := []string{`"path":"%s"`, `\"path\":\"%s\"`, `"arguments":"{\"path\":\"%s\"}"`}[request[at]]
			request = request[:at] + fmt.Sprintf(template, file) + request[at+1:]
		}
		var asked []use
		if i < len(files) {
			asked = append(asked, use{fmt.Sprint("id", i), tool, "CANARY imports\n" + named + "."})
		}
		s.exchange(ctx, request, s.format.replyOf(3, asked...))
		c = c.then(asked...)
		time.Sleep(ms)
	}
	turn.End()
	return s.Finish()
}

func TestReadsThatNeededNoResultAreRoundTrips(t *testing.T) {
	for name, test := range map[string]struct {
		tool, named string
		trips       string
	}{
		"all were known":       {"read", "nothing", "3 model calls only asked for reads (read)"},
		"one came from a read": {"read", "c.go", "2 model calls only asked"},
		"a known name again":   {"read", "a.go", "3 model calls only asked"},
		"writes":               {"write", "nothing", ""},
		"of unknown effect":    {"migrate", "nothing", ""},
	} {
		t.Run(name, func(t *testing.T) {
			inEveryFormat(t, func(t *testing.T, s *scripted) {
				run := readEach(s, test.tool, test.named, "src/a.go", "src/b.go", "src/c.go", "src/d.go")
				got := strings.Trim(run.Summary(`findings.#(id=="round-trips").text`), `"`)
				if !strings.HasPrefix(got, test.trips) || (got == "") != (test.trips == "") {
					t.Errorf("the finding is %q, and should begin %q", got, test.trips)
				}
				testkit.Lacks(t, run.Text("trace.jsonl"), "b.go")
			})
		})
	}
}

func TestOnlyToolsThatReadAreAdvisedToOverlap(t *testing.T) {
	for want, test := range map[string]struct {
		tools []string
		opts  []otelocc.Option
	}{
		"": {tools: []string{"write_config", "run_tests"}},
		"overlap run_lint and weather, to save about 1.00 s": {
			[]string{"run_lint", "weather"}, []otelocc.Option{otelocc.WithReadOnly()},
		},
		"overlap search and fetch, to save about 1.00 s; check first that they only read, as their names say": {
			tools: []string{"search", "fetch"},
		},
		"overlap time and weather, to save about 1.00 s, but only if they just read; " +
			"otelocc.WithReadOnly marks such a tool": {
			tools: []string{"time", "weather"},
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newScripted(t, chatFormat)
			ctx, turn := s.Tracer.Start(t.Context(), "turn")
			run := func(name string) {
				_, call := s.tool(ctx, name, test.opts...)
				time.Sleep(time.Second)
				call.End()
			}
			c := s.say(ctx, task("main"), use{"a", test.tools[0], ""}, use{"b", test.tools[1], ""})
			run(test.tools[0])
			run(test.tools[1])
			// That another reply's tools overlap changes nothing for this one's.
			c = s.say(ctx, c, use{"c", "ls", ""}, use{"d", "ls", ""})
			var both sync.WaitGroup
			both.Go(func() { run("ls") })
			run("ls")
			both.Wait()
			s.say(ctx, c)
			turn.End()
			testkit.Equal(t, strings.Trim(s.Finish().Summary(`findings.#(id=="serial").next`), `"`), want)
		})
	}
}

// burst sends 32 calls at once through each limiter in turn, to a server with 4 slots.
// It returns the finding on queues.
func burst(t *testing.T, sizes ...int) (finding string) {
	synctest.Test(t, func(t *testing.T) {
		slots := make(chan struct{}, 4)
		base := testkit.Pipes(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			slots <- struct{}{}
			defer func() { <-slots }()
			time.Sleep(500 * ms)
			w.Header().Set("Content-Type", chatFormat.contentType)
			_, _ = io.WriteString(w, chatFormat.replyOf(3))
		}))
		r := newRig(t, base, "http://stub")
		for _, size := range sizes {
			r.client.Transport = otelocc.NewTransport(base,
				otelocc.WithTracerProvider(r.Traces), otelocc.WithLimiter(otelocc.NewLimiter(size)))
			ctx, turn := r.Tracer.Start(context.Background(), "turn")
			var calls sync.WaitGroup
			for range 32 {
				calls.Go(func() { r.fetch(ctx, chatPath, chatFormat.requestOf(task("main"))) })
				time.Sleep(ms)
			}
			calls.Wait()
			turn.End()
		}
		finding = r.Finish().Summary(`findings.#(id=="queueing")`)
	})
	return finding
}

func TestALimiterIsJudgedWithANumber(t *testing.T) {
	one := burst(t, 1)
	testkit.Has(t, one, "The limiter of 1 is too small", "Up to 32 calls wanted a slot", "try 4")
	testkit.Lacks(t, one, "overlapped")
	testkit.Has(t, burst(t, 2), "The limiter of 2 is too small", "try 4")
	testkit.Has(t, burst(t, 8), "4 slots", "A limiter of 8 is too large", "size the limiter at 4")
	testkit.Has(t, burst(t, 2, 4, 8), "A limiter of 2 is too small. A limiter of 4 is right. A limiter of 8 is too large.")
}
