package loopback

import (
	"io"
	"log"
	"net/http"
	"net/url"
)

// guard keeps web pages out. Any page in the user's browser can send requests to
// loopback: under its own name, once that resolves there, or with its Origin.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Host != "" && !Is(&url.URL{Host: r.Host}):
			http.Error(w, "stagebar serves only a Host that is loopback", http.StatusForbidden)
		case isForeignPage(r.Header.Get("Origin")):
			http.Error(w, "stagebar serves no web page whose Origin is not loopback", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isForeignPage lets an editor's or a desktop program's origin pass, such as
// vscode-webview://x. Any page can hide its own as "null", in a sandboxed frame.
func isForeignPage(origin string) bool {
	u, err := url.Parse(origin)
	if err != nil || origin == "null" {
		return true
	}
	return (u.Scheme == "http" || u.Scheme == "https") && !Is(u)
}

// NewServer returns a server of plain HTTP/1 and HTTP/2 that keeps web pages out, and logs
// nothing: the terminal is the measured command's.
func NewServer(handler http.Handler) *http.Server {
	server := &http.Server{Handler: guard(handler), Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	return server
}
