// Command serial is an agent's loop of plan, two tools and recap, with the tools
// one after another. It has no OpenTelemetry of its own, so it calls Setup.
package main

import (
	"context"
	"errors"
	"log"
	"net/http"
	"os"

	"github.com/stagebar/stagebar/examples/internal/pretend"
	"github.com/stagebar/stagebar/exporters"
	"github.com/stagebar/stagebar/otelocc"
)

func main() {
	ctx := context.Background()
	shutdown, err := exporters.Setup(ctx, "stagebar-out", exporters.WithWriter(os.Stdout),
		exporters.WithSetting("endpoint", "mock"), exporters.WithSetting("tools", "serial"))
	if err != nil {
		log.Fatal(err)
	}
	client := &http.Client{Transport: otelocc.NewTransport(nil)}
	if err := errors.Join(loop(ctx, pretend.NewServer(client)), shutdown(ctx)); err != nil {
		log.Fatal(err)
	}
}

func loop(ctx context.Context, server *pretend.Server) error {
	defer server.Close()
	if err := server.Wait(otelocc.ContextWithName(ctx, "plan"), 0.20); err != nil {
		return err
	}
	for _, name := range []string{"tool_search", "tool_fetch"} {
		toolCtx, call := otelocc.Start(ctx, name, otelocc.WithReadOnly())
		err := server.Wait(toolCtx, 0.35)
		call.SetError(err)
		call.End()
		if err != nil {
			return err
		}
	}
	return server.Wait(otelocc.ContextWithName(ctx, "recap"), 0.20)
}
