package loopback

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestTheGuardKeepsWebPagesOut(t *testing.T) {
	for _, c := range []struct {
		host, origin string
		served       bool
	}{
		{"127.0.0.1:80", "", true}, {"LOCALHOST", "http://localhost:3000", true}, {"[::1]:80", "https://127.0.0.2", true},
		{"127.0.0.1:80", "vscode-webview://abc", true},
		{"page.example:80", "", false}, {"127.0.0.1.page.example", "", false}, {"0.0.0.0:80", "", false},
		{"127.0.0.1:80", "HTTPS://page.example", false}, {"127.0.0.1:80", "http://localhost.page.example", false},
		{"127.0.0.1:80", "null", false},
	} {
		served := false
		req, res := httptest.NewRequest(http.MethodPost, "/", nil), httptest.NewRecorder()
		req.Host, req.Header = c.host, http.Header{"Origin": {c.origin}}
		guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served = true })).ServeHTTP(res, req)
		if served != c.served || (res.Code == http.StatusForbidden) == served {
			t.Errorf("%+v got status %d", c, res.Code)
		}
	}
}
