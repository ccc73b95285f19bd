package profile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/ingest/scrub/redact"
	"github.com/stagebar/stagebar/internal/mock"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
	"github.com/stagebar/stagebar/internal/words"
	"github.com/stagebar/stagebar/otelocc"
)

const (
	maxAnswer = 64 << 20
	// Source code has 3 to 5 bytes a token. A server that counts fewer tokens than
	// one in this many bytes has not read it all.
	maxBytesPerToken = 6
	// A smaller prompt fits any context.
	minCutPrompt = 8000
)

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
	transport := otelocc.NewTransport(w.base, otelocc.WithTracerProvider(with.traces),
		otelocc.WithMeterProvider(with.metrics), otelocc.WithPropagators(otlpenv.Propagator()))
	return &http.Client{
		Transport: transport,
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
		trace.WithAttributes(names.StageKey.String(work.Pack.String())))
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
		if field := w.adapt(res.StatusCode, body); field != "" {
			w.Say(fmt.Sprintf("%s refused the field %s, so the request goes again in another form", req.URL.Host, field))
			return w.send(ctx, client, io.NewSectionReader(prompt.Outer()))
		}
		reason := w.explain(res.StatusCode, body)
		return answer{}, fmt.Errorf("%s answered with status %d%s", req.URL.Host, res.StatusCode, reason)
	}
	return answer{body, res.Header.Get("Content-Type")}, nil
}

func (w *wire) adapt(status int, refusal []byte) (field string) {
	if w.Endpoint == nil {
		return ""
	}
	return w.Endpoint.adapt(status, refusal)
}

// explain returns the end of a sentence about a refusal.
func (w *wire) explain(status int, body []byte) string {
	switch {
	case w.Endpoint == nil:
		return ""
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		// The server's own words often quote a part of the key.
		return w.Endpoint.keyAdvice()
	}
	return w.because(messageIn(body))
}

// because gives the server's words, without the keys that it may quote.
func (w *wire) because(message string) string {
	keys := []string{w.Endpoint.key()}
	for _, values := range w.Endpoint.url.Query() {
		keys = append(keys, values...)
	}
	message = strings.Join(strings.Fields(redact.Without(message, keys...)), " ")
	if message == "" {
		return ""
	}
	return fmt.Sprintf(": %.300s", message)
}

// messagePaths are where servers put the text of an error: most, Gemini, Ollama,
// Mistral, and those built on FastAPI. The last two may have an object there.
var messagePaths = []string{"error.message", "0.error.message", "error", "message", "detail"}

func messageIn(body []byte) string {
	for _, path := range messagePaths {
		if message := gjson.GetBytes(body, path).String(); message != "" {
			return message
		}
	}
	if strings.HasPrefix(http.DetectContentType(body), "text/plain") {
		return string(body)
	}
	return ""
}

// reply is what the model wrote, and how much it says that it read.
type reply struct {
	text        string
	inputTokens maybe.Int
}

func (w *wire) read(a answer) (reply, error) {
	if w.Endpoint == nil {
		var message mock.Message
		err := json.Unmarshal(a.body, &message)
		return reply{text: message.Text}, err
	}
	reader := modelapi.Reader{Text: &strings.Builder{}}
	reader.Begin(w.Endpoint.route, a.contentType, "")
	reader.Feed(a.body)
	facts := reader.End()
	switch {
	case facts.Error != "":
		return reply{}, fmt.Errorf("the reply reports an error: %s%s", facts.Error, w.because(errorEventIn(a.body)))
	case facts.API != "" && facts.Streamed && !facts.Finished:
		return reply{}, errors.New("the reply was cut short")
	}
	return reply{reader.Text.String(), facts.Usage.InputTokens}, nil
}

// errorEventIn returns the text of an error that came in a stream, under status 200.
func errorEventIn(body []byte) string {
	for line := range bytes.Lines(body) {
		event := bytes.TrimPrefix(line, []byte("data:"))
		if gjson.GetBytes(event, "error").String() != "" {
			return messageIn(event)
		}
	}
	return ""
}

// wasCut reports whether the server seems to have cut a prompt to fit its context. Ollama does
// that without an error on its OpenAI route, and before version 0.12.6 on its own route too.
func (r reply) wasCut(promptBytes int64) bool {
	return r.inputTokens.N() > 0 && promptBytes >= minCutPrompt && promptBytes > maxBytesPerToken*r.inputTokens.N()
}
