package otelocc_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
)

// scripted is a model that takes 100 ms, and says what the test tells it to.
type scripted struct {
	*rig
	format  format
	replies []string
	spans   *tracetest.SpanRecorder
}

func newScripted(t *testing.T, f format, opts ...otelocc.TransportOption) *scripted {
	s := &scripted{format: f, spans: tracetest.NewSpanRecorder()}
	s.rig = newRig(t, testkit.Pipes(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		time.Sleep(100 * ms)
		i, _ := strconv.Atoi(r.Header.Get("X-Reply"))
		if s.replies[i] == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		w.Header().Set("Content-Type", f.contentType)
		_, _ = io.WriteString(w, s.replies[i])
	})), "http://stub", opts...)
	s.Traces.RegisterSpanProcessor(s.spans)
	return s
}

// exchange sends a request, and gets the given reply; a 503 if that is empty.
func (s *scripted) exchange(ctx context.Context, request, reply string, header ...string) {
	s.replies = append(s.replies, reply)
	header = append(header, "X-Reply", strconv.Itoa(len(s.replies)-1))
	testkit.Equal(s.T, s.fetch(ctx, s.format.path, request, header...), reply)
}

// say sends c, gets a reply that asks for tools, and returns c with their results.
func (s *scripted) say(ctx context.Context, c talk, asked ...use) talk {
	s.exchange(ctx, s.format.requestOf(c), s.format.replyOf(3, asked...))
	return c.then(asked...)
}

// tools lists the inferred tools as their names and lengths.
func (s *scripted) tools() (tools []string) {
	for _, span := range s.spans.Ended() {
		if name, isTool := strings.CutPrefix(span.Name(), "execute_tool "); isTool {
			tools = append(tools, fmt.Sprint(name, " ", span.EndTime().Sub(span.StartTime())))
		}
	}
	return tools
}

func task(text string) talk {
	return talk{
		system: strings.Repeat("CANARY system. ", 100), tools: []string{"read", "search", "bash"}, task: "CANARY " + text,
	}
}

func inEveryFormat(t *testing.T, test func(*testing.T, *scripted), opts ...otelocc.TransportOption) {
	for _, f := range formats {
		t.Run(f.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, newScripted(t, f, opts...)) })
		})
	}
}

func TestToolsRunFromTheReplyToItsAnswer(t *testing.T) {
	for name, opts := range map[string][]otelocc.TransportOption{
		"weighed":     nil,
		"not weighed": {otelocc.WithoutPrompts()},
	} {
		t.Run(name, func(t *testing.T) {
			inEveryFormat(t, func(t *testing.T, s *scripted) {
				ctx, turn := s.Tracer.Start(t.Context(), "turn")
				c := s.say(ctx, task("main"), use{"a", "bash", "CANARY result"})
				time.Sleep(time.Second)
				c = s.say(ctx, c, use{"b", "read", "CANARY one"}, use{"c", "search", "CANARY two"})
				time.Sleep(2 * time.Second)
				s.say(ctx, c, use{"d", "bash", "never sent"})
				turn.End()

				testkit.Equal(t, s.tools(), []string{"bash 1s", "read 2s", "search 2s"})
				spans := tracetest.SpanStubsFromReadOnlySpans(s.spans.Ended())
				testkit.Lacks(t, fmt.Sprintf("%+v %+v", spans, s.Collect()), "CANARY")
				calls := s.calls()
				calls.Where("name", "bash").Only(t).Want(t, "inferred", "true", "trace_id", turn.SpanContext().TraceID().String())
				for _, call := range calls.Where("kind", "model") {
					call.Want(t, "status", "ok", "model", "m", "input_tokens", "100", "output_tokens", "7", "prompt_break", "")
					testkit.Equal(t, call["prompt_bytes"] != "", opts == nil)
				}
			}, opts...)
		})
	}
}

// Every call here has the same id and name, so only its conversation tells it apart.
func TestToolsBesideSubAgentsAndSideCalls(t *testing.T) {
	inEveryFormat(t, func(t *testing.T, s *scripted) {
		ctx, bash := t.Context(), use{"call_0", "bash", "done"}
		main := s.say(ctx, task("main"), bash)
		one := s.say(ctx, task("one"), bash)
		two := s.say(ctx, task("two"), bash)
		s.say(ctx, talk{system: "Give it a title.", task: main.task})
		s.say(ctx, one)
		time.Sleep(time.Second)
		s.say(ctx, two)
		s.say(ctx, main)
		testkit.Equal(t, s.tools(), []string{"bash 200ms", "bash 1.2s", "bash 1.5s"})
		testkit.Equal(t, s.calls().Where("kind", "model").Column("prompt_break"), make([]string, 7))
	})
}

func TestARetryAnswersNoToolAgain(t *testing.T) {
	inEveryFormat(t, func(t *testing.T, s *scripted) {
		s.say(t.Context(), task("other"), use{"a", "bash", "done"})
		c := s.say(t.Context(), task("main"), use{"b", "bash", "done"})
		time.Sleep(time.Second)
		s.exchange(t.Context(), s.format.requestOf(c), "")
		s.say(t.Context(), c)
		testkit.Equal(t, s.tools(), []string{"bash 1s"})
	})
}

func TestToolsAtAGatewaysOwnPath(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := anthropicFormat
		f.path = "/a/gateway"
		s := newScripted(t, f)
		s.say(t.Context(), s.say(t.Context(), task("main"), use{"a", "bash", "done"}))
		testkit.Equal(t, s.tools(), []string{"bash 0s"})
	})
}

func TestAnAnswerBeforeTheReplyIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, bash := newScripted(t, anthropicFormat), use{"a", "bash", "done"}
		s.replies = []string{s.format.replyOf(100, bash)} // too long to be given a length
		res, err := s.post(t.Context(), s.format.path, s.format.requestOf(task("main")))
		testkit.Must(t, err)
		defer res.Body.Close()
		for range len(s.replies[0]) {
			_, _ = res.Body.Read(make([]byte, 1))
		}
		time.Sleep(time.Second)
		s.say(t.Context(), task("main").then(bash))
		testkit.Equal(t, s.tools(), []string{"bash 1s"})
	})
}

func TestANameThatIsTextIsNotKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScripted(t, chatFormat)
		s.say(t.Context(), s.say(t.Context(), task("main"), use{"a", "cat CANARY.txt", "done"}))
		testkit.Equal(t, s.tools(), []string{"(unnamed) 0s"})
		testkit.Lacks(t, s.Finish().Text("trace.jsonl"), "CANARY")
	})
}

func TestAToolThatTheAgentTimesReachesACollectorOnce(t *testing.T) {
	inEveryFormat(t, func(t *testing.T, s *scripted) {
		ctx, turn := s.Tracer.Start(t.Context(), "turn")
		c := s.say(ctx, task("main"), use{"a", "bash", "1"}, use{"b", "read", "2"}, use{"c", "search", "3"})
		_, timed := s.tool(ctx, "search")
		_, byFramework := s.Tracer.Start(ctx, "execute_tool bash")
		otherCtx, otherTurn := s.Tracer.Start(t.Context(), "turn")
		_, ofOtherTurn := s.tool(otherCtx, "read")
		time.Sleep(time.Second)
		timed.End()
		byFramework.End()
		time.Sleep(time.Second)
		s.say(ctx, c)
		turn.End()
		testkit.Equal(t, s.tools(), []string{"search 1s", "bash 1s", "read 2s"})
		ofOtherTurn.End()
		otherTurn.End()
	})
}
