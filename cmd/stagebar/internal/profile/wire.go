package profile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/jsonscan"
	"github.com/stagebar/stagebar/internal/mock"
	"github.com/stagebar/stagebar/internal/modelapi"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/otlpenv"
	"github.com/stagebar/stagebar/internal/words"
	"github.com/stagebar/stagebar/otelocc"
)

const maxAnswer = 64 << 20

// wire sends the prompt to a live endpoint, or to a mock of its own.
type wire struct {
	Config
	base      *http.Transport
	embedded  *mock.Server
	isMock    bool
	announced sync.Once
}

type answer struct {
	body        []byte
	contentType string
}

func newWire(cfg Config) (w *wire, err error) {
	w = &wire{Config: cfg, base: http.DefaultTransport.(*http.Transport).Clone(), isMock: cfg.Endpoint == nil}
	if w.isMock {
		w.embedded, err = mock.Start("127.0.0.1:0", mock.Config{})
	}
	return w, err
}

func (w *wire) close() {
	w.base.CloseIdleConnections()
	if w.embedded != nil {
		w.embedded.Close()
	}
}

// name returns the endpoint as a setting.
func (w *wire) name() string {
	if w.isMock {
		return names.EndpointMock
	}
	return w.Endpoint.String()
}

func (w *wire) client(with providers) *http.Client {
	return &http.Client{
		Transport: otelocc.NewTransport(w.base, otelocc.WithTracerProvider(with.traces), otelocc.WithMeterProvider(with.metrics),
			otelocc.WithPropagators(otlpenv.Propagator())),
		// The source code and the key go only where the user said.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (w *wire) newRequest(ctx context.Context, prompt *io.SectionReader) (*http.Request, error) {
	if w.Endpoint == nil {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.embedded.URL+mock.PatchPath, prompt)
		if err == nil {
			req.ContentLength = prompt.Size()
		}
		return req, err
	}
	w.announced.Do(func() {
		w.Say(fmt.Sprintf("sending %s of source code to %s, in %s", words.Count(prompt.Size(), "byte"),
			w.Endpoint, words.Count(w.Runs+w.Warmup, "pass")))
	})
	_, span := trace.SpanFromContext(ctx).TracerProvider().Tracer(names.Module).Start(ctx, "encode request",
		trace.WithAttributes(names.StageKey.String(names.Pack.String())))
	defer span.End()
	text, err := io.ReadAll(prompt)
	if err != nil {
		return nil, err
	}
	return w.Endpoint.newRequest(ctx, string(text))
}

func (w *wire) send(ctx context.Context, client *http.Client, prompt *io.SectionReader) (answer, error) {
	req, err := w.newRequest(ctx, prompt)
	if err != nil {
		return answer{}, err
	}
	res, err := client.Do(req)
	if err != nil {
		return answer{}, fmt.Errorf("cannot reach %s: %w", req.URL.Host, errors.Unwrap(err)) // without the query
	}
	defer res.Body.Close()
	w.isMock = w.isMock || res.Header.Get("Server") == mock.ServerName
	body, err := io.ReadAll(io.LimitReader(res.Body, maxAnswer))
	if err != nil {
		return answer{}, fmt.Errorf("the reply from %s broke off: %w", req.URL.Host, err)
	}
	if res.StatusCode != http.StatusOK {
		return answer{}, fmt.Errorf("%s answered with status %d%s", req.URL.Host, res.StatusCode, w.explain(res.StatusCode, body))
	}
	return answer{body, res.Header.Get("Content-Type")}, nil
}

// explain gives the server's own message, unless that could quote the key.
func (w *wire) explain(status int, body []byte) string {
	if w.Endpoint == nil || jsonscan.Depth(body) > 100 {
		return ""
	}
	variable, message := w.Endpoint.keyVariable(), gjson.GetBytes(body, "error.message").Str
	key := strings.TrimSpace(os.Getenv(variable))
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return "; check the key in " + variable
	case message == "" || key != "" && strings.Contains(message, key) || w.Endpoint.url.Query().Has("key"):
		return ""
	}
	return fmt.Sprintf(": %.200s", message)
}

// text returns what the model wrote.
func (w *wire) text(a answer) (string, error) {
	if w.Endpoint == nil {
		var message mock.Message
		err := json.Unmarshal(a.body, &message)
		return message.Text, err
	}
	reader := modelapi.Reader{Text: &strings.Builder{}}
	reader.Begin(w.Endpoint.route, a.contentType, "")
	reader.Feed(a.body)
	switch facts := reader.End(); {
	case facts.Error != "":
		return "", fmt.Errorf("the reply reports an error: %s", facts.Error)
	case facts.API != "" && facts.Streamed && !facts.Finished:
		return "", errors.New("the reply was cut short")
	}
	return reader.Text.String(), nil
}
