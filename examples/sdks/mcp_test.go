package sdks

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
)

// An MCP client keeps a GET open for the server's news. That is no call in
// flight, and must not hold the only slot.
func TestAnMCPListenerIsNotInFlight(t *testing.T) {
	tools := mcp.NewServer(&mcp.Implementation{Name: "tools"}, nil)
	echo := func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, struct{}, error) {
		return nil, struct{}{}, nil
	}
	mcp.AddTool(tools, &mcp.Tool{Name: "echo"}, echo)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil)
	var listeners atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			listeners.Add(1)
			defer listeners.Add(-1)
		}
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()

	agent := testkit.NewAgent(t)
	client := &http.Client{Transport: otelocc.NewTransport(nil,
		otelocc.WithTracerProvider(agent.Traces), otelocc.WithMeterProvider(agent.Metrics),
		otelocc.WithLimiter(otelocc.NewLimiter(1)))}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).
		Connect(ctx, &mcp.StreamableClientTransport{Endpoint: server.URL, HTTPClient: client}, nil)
	testkit.Must(t, err)
	defer session.Close()
	for range 3 {
		_, err = session.CallTool(ctx, &mcp.CallToolParams{Name: "echo"})
		testkit.Must(t, err)
	}

	testkit.Eventually(t, "no call in flight", func() bool { return agent.Metric("stagebar.occupancy", "wire") == 0 })
	testkit.Equal(t, listeners.Load(), 1)
	run := agent.Finish()
	testkit.Equal(t, run.Summary("passes.unfinished"), "0")
	testkit.Lacks(t, run.Text("report.txt"), "[queueing]")
}
