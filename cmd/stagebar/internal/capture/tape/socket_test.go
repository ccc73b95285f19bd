package tape

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/testkit"
)

// filler is long enough to be compressed, and a later message refers back to it.
var filler = strings.Repeat("some words ", 30)

// socketModel speaks Responses on a WebSocket.
func socketModel(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: websocket.CompressionContextTakeover})
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	_ = conn.Write(r.Context(), websocket.MessageBinary, []byte("\xffhello"))
	for n := 1; ; n++ {
		_, request, err := conn.Read(r.Context())
		if err != nil {
			return
		}
		out, _ := conn.Writer(r.Context(), websocket.MessageText) // It sends fragments.
		fmt.Fprintf(out, `{"type":"response.completed","said":%q,`, filler)
		fmt.Fprintf(out, `"response":{"id":"r%d","instructions":%s}}`, n, gjson.GetBytes(request, "instructions").Raw)
		_ = out.Close()
		_ = conn.Write(r.Context(), websocket.MessageText, []byte(`{"type":"rate_limits"}`))
	}
}

// socketAgent makes that many calls on one socket, and returns the last message that it got.
func socketAgent(t *testing.T, base string, calls int) (last string) {
	conn, _, err := websocket.Dial(t.Context(), base+"/v1/responses",
		&websocket.DialOptions{CompressionMode: websocket.CompressionContextTakeover})
	testkit.Must(t, err)
	defer func() { testkit.Must(t, conn.Close(websocket.StatusNormalClosure, "")) }()
	next := func() string {
		_, message, err := conn.Read(t.Context())
		testkit.Must(t, err)
		return string(message)
	}
	testkit.Equal(t, next(), "\xffhello")
	for n := range calls {
		request := fmt.Appendf(nil, `{"model":"m","instructions":"CANARY %s","previous_response_id":"r%d"}`, filler, n)
		testkit.Must(t, conn.Write(t.Context(), websocket.MessageText, request))
		last = next()
		if gjson.Get(last, "type").Str == "error" {
			return last
		}
		testkit.Has(t, last, filler, fmt.Sprintf(`"id":"r%d"`, n+1))
		testkit.Has(t, next(), "rate_limits")
	}
	return last
}

func TestAWebSocketIsRecordedAndReplayed(t *testing.T) {
	path := record(t, socketModel, func(base string) { testkit.Has(t, socketAgent(t, base, 3), "CANARY") })
	testkit.Lacks(t, testkit.Read(t, path), "CANARY")
	mustReplay(t, path, func(base string) { testkit.Has(t, socketAgent(t, base, 3), `"instructions":""`) })

	_, err := replay(t, path, func(base string) { testkit.Has(t, socketAgent(t, base, 4), `"status":400`) })
	testkit.Has(t, err.Error(), "WS /v1/responses for m, after the reply r3", "the tape has no more")
}
