package tape

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
	"github.com/stagebar/stagebar/internal/testkit"
)

const key = "sk-CANARY-0123456789"

// through runs one pass of agent behind a proxy to upstream.
func through(t *testing.T, mode Mode, upstream string, agent func(base string)) (note string, err error) {
	t.Helper()
	target, err := url.Parse(upstream)
	testkit.Must(t, err)
	transport := proxy.NewTransport(proxy.Network{})
	defer transport.CloseIdleConnections()
	front := httptest.NewServer(proxy.Handler(target, mode.Transport(transport)))
	defer front.Close()
	mode.BeginPass(true)
	agent(front.URL)
	return mode.EndPass(true)
}

// record returns the path of a tape of agent's talk with model, which is then stopped.
func record(t *testing.T, model http.HandlerFunc, agent func(base string)) string {
	t.Helper()
	server := httptest.NewServer(model)
	defer server.Close()
	path := filepath.Join(t.TempDir(), "tape")
	recording, err := Record(path)
	testkit.Must(t, err)
	_, err = through(t, recording, server.URL, agent)
	testkit.Must(t, err)
	testkit.Must(t, recording.Close())
	return path
}

func replay(t *testing.T, path string, agent func(base string)) (note string, err error) {
	t.Helper()
	player, err := Play(path, 0)
	testkit.Must(t, err)
	return through(t, player, "http://model.invalid", agent)
}

func mustReplay(t *testing.T, path string, agent func(base string)) {
	t.Helper()
	note, err := replay(t, path, agent)
	testkit.Must(t, err)
	testkit.Equal(t, note, "")
}

var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}}

// post returns the status and the body of a reply, and "broken" if it did not end well.
func post(t *testing.T, address, body string) string {
	t.Helper()
	req, err := http.NewRequest(http.MethodPost, address, strings.NewReader(body))
	testkit.Must(t, err)
	req.Header = http.Header{"Authorization": {"Bearer " + key}, "Cookie": {"id=CANARY-cookie"}}
	res, err := client.Do(req)
	if err != nil {
		return "broken"
	}
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	if err != nil {
		text = append(text, " broken"...)
	}
	return fmt.Sprint(res.StatusCode, " ", string(text))
}

// chat returns a request whose messages are the user's and the model's in turn.
func chat(model string, texts ...string) string {
	var messages []string
	for i, text := range texts {
		messages = append(messages, fmt.Sprintf(`{"role":%q,"content":%q}`, []string{"user", "assistant"}[i%2], text))
	}
	return fmt.Sprintf(`{"model":%q,"messages":[%s]}`, model, strings.Join(messages, ","))
}

// counting answers each request with its number.
func counting() http.HandlerFunc {
	numbers := make(chan int, 1)
	numbers <- 1
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		n := <-numbers
		numbers <- n + 1
		fmt.Fprint(w, n)
	}
}

// streaming answers with the same pieces each time.
func streaming(pieces ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		for _, piece := range pieces {
			fmt.Fprint(w, piece)
			w.(http.Flusher).Flush()
		}
	}
}
