package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/stagebar/stagebar/internal/mock"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/otelocc"
	"github.com/stagebar/stagebar/otelpack"
)

// toolNames are the calls that the loop can run together.
var toolNames = []string{"tool_search", "tool_fetch"}

type loop struct {
	*recorder.Pipeline
	url    string
	client *http.Client
}

// Loop plans, runs the tools with at most lanes at once, and recaps, against the mock.
func Loop(ctx context.Context, pipeline *recorder.Pipeline, lanes int) error {
	server, err := mock.Start("127.0.0.1:0", mock.Config{})
	if err != nil {
		return err
	}
	defer server.Close()
	l := loop{pipeline, server.URL, &http.Client{Transport: otelocc.NewTransport(&http.Transport{},
		otelocc.WithTracerProvider(pipeline.Traces), otelocc.WithMeterProvider(pipeline.Metrics))}}

	ctx, turn := pipeline.Traces.Tracer(names.Module).Start(ctx, "turn")
	defer turn.End()
	if err := l.ask(ctx, "plan", 0.20); err != nil {
		return err
	}
	var tools errgroup.Group
	tools.SetLimit(lanes)
	for _, name := range toolNames {
		tools.Go(func() error { return l.tool(ctx, name) })
	}
	if err := tools.Wait(); err != nil {
		return err
	}
	return l.ask(ctx, "recap", 0.20)
}

func (l loop) tool(ctx context.Context, name string) error {
	ctx, call := otelocc.Start(ctx, name, otelocc.WithReadOnly(),
		otelocc.WithTracerProvider(l.Traces), otelocc.WithMeterProvider(l.Metrics))
	defer call.End()
	err := l.ask(ctx, name, 0.35)
	call.SetError(err)
	return err
}

func (l loop) ask(ctx context.Context, name string, seconds float64) error {
	request, err := json.Marshal(mock.Message{Text: name, Delay: &seconds})
	if err != nil {
		return err
	}
	named := otelocc.ContextWithName(ctx, name)
	req, err := http.NewRequestWithContext(named, http.MethodPost, l.url, bytes.NewReader(request))
	if err != nil {
		return err
	}
	res, err := l.client.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err != nil {
		return err
	}

	traces, metrics := otelpack.WithTracerProvider(l.Traces), otelpack.WithMeterProvider(l.Metrics)
	_, span := otelpack.Start(ctx, otelpack.StageParse, traces, metrics)
	defer span.End()
	span.AddBytes(int64(len(body)))
	err = json.Unmarshal(body, &mock.Message{})
	span.SetError(err)
	return err
}
