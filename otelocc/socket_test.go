package otelocc_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

// chatter is a socket to a server that answers each message with the events
// under its "say" key, 100 ms apart.
type chatter struct {
	*rig
	conn *websocket.Conn
}

func dialChatter(t *testing.T, path string, mode websocket.CompressionMode) chatter {
	r := newRig(t, testkit.Pipes(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: mode, CompressionThreshold: 1})
		testkit.Must(t, err)
		defer conn.CloseNow() //nolint:errcheck // The client may have closed it.
		conn.SetReadLimit(-1)
		for {
			_, message, err := conn.Read(r.Context())
			if err != nil {
				return
			}
			for _, event := range gjson.GetBytes(message, "say").Array() {
				time.Sleep(100 * ms)
				if event.Str == "hang up" {
					return
				}
				writeInFragments(r.Context(), conn, event.Raw)
			}
		}
	})), "http://stub")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel() // The socket outlives the context of its handshake.
	conn, _, err := websocket.Dial(ctx, r.url+path,
		&websocket.DialOptions{HTTPClient: r.client, CompressionMode: mode, CompressionThreshold: 1})
	testkit.Must(t, err)
	conn.SetReadLimit(-1)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return chatter{r, conn}
}

// writeInFragments fails only if the peer has gone, which the next read shows.
func writeInFragments(ctx context.Context, conn *websocket.Conn, message string) {
	w, err := conn.Writer(ctx, websocket.MessageText)
	if err != nil {
		return
	}
	for piece := range slices.Chunk([]byte(message), len(message)/3+1) {
		_, _ = w.Write(piece)
	}
	_ = w.Close()
}

func (c chatter) send(fields string, events ...string) {
	request := `{"type":"response.create","model":"m",` + fields + `,"say":[` + strings.Join(events, ",") + `]}`
	writeInFragments(c.T.Context(), c.conn, request)
}

func (c chatter) expect(events ...string) {
	for _, want := range events {
		_, got, err := c.conn.Read(c.T.Context())
		testkit.Must(c.T, err)
		if string(got) != want { // A message can have many megabytes.
			c.T.Errorf("got  %d bytes: %.200s\nwant %d bytes: %.200s", len(got), got, len(want), want)
		}
	}
}

func (c chatter) ask(fields string, events ...string) {
	c.send(fields, events...)
	c.expect(events...)
}

const (
	created = `{"type":"response.created"}`
	delta   = `{"type":"response.output_text.delta","delta":"CANARY"}`
	execute = `{"type":"response.output_item.done",` +
		`"item":{"type":"custom_tool_call","call_id":"a","name":"exec","input":"CANARY"}}`
)

func completed(id string) string {
	return `{"type":"response.completed","response":{"id":"` + id + `","usage":{"input_tokens":100,"output_tokens":7}}}`
}

func TestEachResponseOnASocketIsACall(t *testing.T) {
	for _, mode := range []websocket.CompressionMode{
		websocket.CompressionDisabled, websocket.CompressionContextTakeover, websocket.CompressionNoContextTakeover,
	} {
		t.Run(fmt.Sprint(mode), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := dialChatter(t, "/v1/responses", mode)
				c.ask(`"generate":false,"input":[]`, completed("warm"))
				c.ask(`"previous_response_id":"warm",`+
					`"input":[{"type":"additional_tools","tools":[{"name":"exec"}]},{"role":"user","content":"CANARY"}]`,
					created, delta, execute, completed("first"))
				testkit.Equal(t, c.inFlight(), 0)
				time.Sleep(time.Second)
				c.ask(`"previous_response_id":"first","input":[{"type":"custom_tool_call_output","call_id":"a","output":"CANARY"}]`,
					created, delta, delta, completed("second"))

				calls := c.calls()
				testkit.Equal(t, calls.Column("name"), []string{"WebSocket handshake", "prewarm", "", "exec", ""})
				testkit.Equal(t, calls.Column("kind"), []string{"http", "http", "model", "tool", "model"})
				for _, call := range calls.Where("kind", "model") {
					call.Want(t, "status", "ok", "model", "m", "first_byte_ms", "100.000",
						"first_token_ms", "200.000", "total_ms", "400.000",
						"longest_gap_ms", "100.000", "input_tokens", "100", "output_tokens", "7", "prompt_break", "")
				}
				calls[3].Want(t, "total_ms", "1000.000")
				calls[4].Want(t, "reused_bytes", calls[2]["prompt_bytes"])
				c.Table("prompt.csv").Where("part", "tool_result").Only(t).Want(t, "name", "exec")
				testkit.Lacks(t, c.Text("trace.jsonl"), "CANARY")
			})
		})
	}
}

func TestLanesOfASocketAreKeptApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := dialChatter(t, "/a/gateway", websocket.CompressionDisabled)
		on := func(lane, event string) string { return `{"stream_id":"` + lane + `",` + event[1:] }
		c.send(`"stream_id":"slow"`)
		c.ask(`"stream_id":"quick"`, on("quick", delta), on("quick", completed("q")),
			on("slow", delta), on("slow", completed("s")))
		totals := c.calls().Where("kind", "model").Column("total_ms")
		testkit.Equal(t, slices.Sorted(slices.Values(totals)), []string{"200.000", "400.000"})
	})
}

func TestHowACallOnASocketCanEnd(t *testing.T) {
	huge := `{"type":"response.output_text.delta","delta":"` + strings.Repeat("a", modelapi.MaxEvent) + `"}`
	for name, c := range map[string]struct {
		play          func(chatter)
		status, error string
	}{
		"an error event": {
			func(c chatter) { c.ask(`"input":"a"`, `{"type":"error","error":{"code":"rate_limit_exceeded"}}`) },
			"error", "rate_limit_exceeded",
		},
		"the agent closes": {func(c chatter) {
			c.ask(`"input":"a"`, delta)
			_ = c.conn.CloseNow()
		}, "error", "closed_early"},
		"the server closes": {func(c chatter) {
			c.send(`"input":"a"`, `"hang up"`)
			_, _, _ = c.conn.Read(c.T.Context())
		}, "error", "truncated"},
		"a message past the limit still flows": {
			func(c chatter) { c.ask(`"input":"a"`, huge, completed("r")) }, "unfinished", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				socket := dialChatter(t, "/v1/responses", websocket.CompressionDisabled)
				c.play(socket)
				testkit.Equal(t, socket.inFlight(), 0)
				socket.calls().Where("kind", "model").Only(t).Want(t, "status", c.status, "error", c.error)
			})
		})
	}
}

func TestAFailedHandshakeIsNamed(t *testing.T) {
	for status, want := range map[int]string{
		http.StatusUpgradeRequired: "", http.StatusForbidden: "403", http.StatusOK: "200",
	} {
		r := onSocket(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		_, _, err := websocket.Dial(t.Context(), r.url+"/v1/responses", &websocket.DialOptions{HTTPClient: r.client})
		if err == nil {
			t.Errorf("a handshake that got status %d returned no error", status)
		}
		r.calls().Only(t).Want(t, "name", "WebSocket handshake", "kind", "http", "error", want)
	}
}
