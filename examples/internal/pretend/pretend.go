package pretend

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/stagebar/stagebar/internal/mock"
)

// Server is the mock on loopback, with a client to call it.
type Server struct {
	*httptest.Server
	client *http.Client
}

// NewServer starts a server, which must be closed.
func NewServer(client *http.Client) *Server {
	return &Server{httptest.NewServer(mock.New(mock.Config{})), client}
}

// Wait makes a call that takes that many seconds.
func (s *Server) Wait(ctx context.Context, seconds float64) error {
	_, err := s.post(ctx, "/", strings.NewReader(fmt.Sprintf(`{"delay_s": %g}`, seconds)))
	return err
}

// Ask sends a prompt, and returns a patch.
func (s *Server) Ask(ctx context.Context, prompt io.Reader) ([]byte, error) {
	text, err := s.post(ctx, mock.PatchPath, prompt)
	return []byte(text), err
}

func (s *Server) post(ctx context.Context, path string, body io.Reader) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+path, body)
	if err != nil {
		return "", err
	}
	res, err := s.client.Do(req)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	var answer mock.Message
	err = json.NewDecoder(res.Body).Decode(&answer)
	return answer.Text, err
}
