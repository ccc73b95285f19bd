package main

import (
	"fmt"
	"math"
	"net"

	"github.com/spf13/cobra"

	"github.com/stagebar/stagebar/internal/mock"
)

const maxMockTokens = 10_000_000

func mockCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mock",
		Short: "Serve an endpoint whose delays you control",
		Long: `POST / with {"text": "hi", "delay_s": 0.25} waits that long and returns the text.
The paths of OpenAI chat and Responses, Anthropic Messages, Gemini, Bedrock and
Ollama get a reply in that format, streamed if asked, and paced by the flags.`,
		Example: `  stagebar mock --first-token 300ms --token-rate 50 --slots 2
  curl -d '{"text": "hi", "delay_s": 0.1}' http://127.0.0.1:8765/`,
		Args: takes(0, 0, "no arguments"),
	}
	cfg := mock.Config{Tokens: 20}
	address := cmd.Flags().String("addr", "127.0.0.1:8765", "listen on `HOST:PORT`; port 0 picks a free one")
	cmd.Flags().DurationVar(&cfg.FirstToken, "first-token", 0, "the time to a model reply's first token")
	cmd.Flags().Float64Var(&cfg.TokenRate, "token-rate", 0, "tokens a second after that; 0 for no delay")
	countFlag(cmd, &cfg.Tokens, "tokens", 1, "tokens in each model reply")
	countFlag(cmd, &cfg.Slots, "slots", 0, "serve this many requests at once, and queue the rest")
	countFlag(cmd, &cfg.RejectAbove, "reject-above", 0, "answer 429 beyond this many requests at once")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cfg.FirstToken < 0 || cfg.TokenRate < 0 || math.IsNaN(cfg.TokenRate) || cfg.Tokens > maxMockTokens {
			return usageError("--first-token and --token-rate cannot be negative, and --tokens can be %d at most", maxMockTokens)
		}
		host, port, err := net.SplitHostPort(*address)
		if err != nil {
			return usageError("--addr is %q, and not HOST:PORT", *address)
		}
		if host == "" { // Go would listen on every interface. That takes an explicit 0.0.0.0.
			host = "127.0.0.1"
		}
		ctx, stop := untilInterrupt(cmd.Context())
		defer stop()
		server, err := mock.Start(net.JoinHostPort(host, port), cfg)
		if err != nil {
			return err
		}
		defer server.Close()
		fmt.Fprintln(c.stdout, "listening on", server.URL)
		<-ctx.Done()
		return nil
	}
	return cmd
}
