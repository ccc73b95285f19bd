package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/tape"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/demo"
	"github.com/stagebar/stagebar/internal/recorder"
)

// pretendCommand is the agent of the demo's third experiment, which needs a process of its own.
func pretendCommand() *cobra.Command {
	return &cobra.Command{
		Use: "pretend-agent", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return demo.PretendAgent(cmd.Context(), os.Getenv(demo.BaseURLVariable))
		},
	}
}

// startPretending starts the pretend model. It returns its agent's command line, and the value of --proxy for it.
func startPretending() (args []string, proxy string, stop func(), err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, "", nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, "", nil, err
	}
	model := &http.Server{Handler: &demo.PretendModel{}}
	go func() { _ = model.Serve(listener) }() // It returns when the server closes.
	proxy = fmt.Sprintf("%s=http://%s/v1", demo.BaseURLVariable, listener.Addr())
	return []string{program, "demo", pretendCommand().Name()}, proxy, func() { _ = model.Close() }, nil
}

// outside measures the pretend agent as "stagebar run --proxy" would.
func (e *experiments) outside(ctx context.Context) error {
	args, proxied, stop, err := startPretending()
	if err != nil {
		return err
	}
	defer stop()
	route, err := proxy.Parse(proxied)
	if err != nil {
		return err
	}
	session, err := capture.Open(capture.Config{
		Child: capture.NewChild(args, nil, io.Discard, e.stderr), Preset: presets.Read(args, presets.Options{}),
		Routes: []proxy.Route{route}, Tape: tape.None, Prompts: true, Warn: e.say,
	})
	if err != nil {
		return err
	}
	defer session.Close()
	run, err := e.record(ctx, "outside", nil, func(p *recorder.Pipeline) error {
		session.RecordTo(p)
		exit, err := session.Measure(ctx, 1)
		if err == nil && exit.Code != 0 {
			err = fmt.Errorf("the pretend agent ended with status %d", exit.Code)
		}
		return cmp.Or(err, session.Close())
	})
	if err != nil {
		return err
	}
	e.page.Gap()
	e.page.Wrap("3. ", "A pretend agent with no telemetry, measured from outside through the proxy. "+
		"Its model is a pretend one too.")
	demo.Causes(e.page, run)
	return nil
}
