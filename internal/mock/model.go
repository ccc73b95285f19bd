package mock

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

const word = "tick "

type modelRequest struct {
	Model         string `json:"model"`
	Stream        *bool  `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

func speaks(route modelapi.Route) bool {
	_, ok := scripts[route.API]
	return ok && !route.Embeds()
}

// scriptFor chooses among a format's variants.
func scriptFor(u *url.URL, route modelapi.Route, request modelRequest) script {
	switch {
	case route.API == modelapi.Gemini && strings.HasPrefix(u.Path, "/v1internal:"):
		return codeAssist
	case route.API == modelapi.Gemini && u.Query().Get("alt") != "sse":
		return geminiArray
	case route.API == modelapi.OpenAIChat && request.StreamOptions.IncludeUsage:
		return chatWithUsage
	case route.API == modelapi.Bedrock && strings.HasPrefix(path.Base(u.Path), "invoke"):
		return invoke
	case strings.HasSuffix(u.Path, "/api/generate"):
		return ollamaGenerate
	}
	return scripts[route.API]
}

func (s *server) model(w http.ResponseWriter, r *http.Request, route modelapi.Route) (responder, error) {
	var request modelRequest
	size, err := decode(w, r, &request)
	if err != nil {
		return nil, err
	}
	script := scriptFor(r.URL, route, request)
	streams := route.API == modelapi.Ollama ||
		strings.HasSuffix(r.URL.Path, ":streamGenerateContent") || strings.HasSuffix(r.URL.Path, "-stream")
	if request.Stream != nil {
		streams = *request.Stream
	}

	input := size/4 + 1
	fill := strings.NewReplacer(
		"$MODEL", string(quote(cmp.Or(request.Model, route.Model, "mock"))),
		"$IN", strconv.Itoa(input), "$OUT", strconv.Itoa(s.Tokens), "$TOTAL", strconv.Itoa(input+s.Tokens),
		"$MILLIS", strconv.FormatInt(s.due(s.Tokens-1).Milliseconds(), 10),
		"$WORD", `"`+word+`"`, "$TEXT", `"`+strings.Repeat(word, s.Tokens)+`"`).Replace

	return func(ctx context.Context, w http.ResponseWriter) {
		if streams {
			s.stream(ctx, w, script, fill)
		} else if sleep(ctx, s.due(s.Tokens-1)) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, fill(script.whole))
		}
	}, nil
}

// due returns when a token is to be sent, counted from getting a slot.
func (s *server) due(token int) time.Duration {
	if s.TokenRate <= 0 {
		return s.FirstToken
	}
	return s.FirstToken + time.Duration(float64(token)/s.TokenRate*float64(time.Second))
}

// stream sends the headers at once, and each token when it is due. A write fails
// only if the client has gone, which the next sleep notices.
func (s *server) stream(ctx context.Context, w http.ResponseWriter, script script, fill func(string) string) {
	start, control := time.Now(), http.NewResponseController(w)
	w.Header().Set("Content-Type", script.contentType)
	render := fill
	if script.frame != nil {
		render = func(part string) string { return script.frame(fill(part)) }
	}
	_, _ = io.WriteString(w, render(script.opening))
	token := render(script.token)
	for i := range s.Tokens {
		_ = control.Flush()
		if !sleep(ctx, s.due(i)-time.Since(start)) {
			return
		}
		_, _ = io.WriteString(w, token)
	}
	_, _ = io.WriteString(w, render(script.closing))
}
