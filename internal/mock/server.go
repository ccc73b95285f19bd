package mock

import (
	"net"
	"net/http"
	"time"
)

// Server is a mock that is listening.
type Server struct {
	URL    string
	server *http.Server
}

// Start listens on address. The server must be closed.
func Start(address string, cfg Config) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	s := &Server{"http://" + listener.Addr().String(), &http.Server{Handler: New(cfg), ReadHeaderTimeout: time.Minute}}
	go func() { _ = s.server.Serve(listener) }() // It returns on Close.
	return s, nil
}

// Close drops every connection.
func (s *Server) Close() { _ = s.server.Close() }
