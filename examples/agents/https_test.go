//go:build agents && linux

package agents

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/testkit"
)

// farServer serves HTTPS at [farAddress], under a private authority that the stage's programs are told to trust.
func farServer(s *stage, handler http.Handler) *httptest.Server {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Must(s.t, err)
	root := &x509.Certificate{
		Subject: pkix.Name{CommonName: "office"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	rootDER, err := x509.CreateCertificate(rand.Reader, root, root, &key.PublicKey, key)
	testkit.Must(s.t, err)
	root, err = x509.ParseCertificate(rootDER)
	testkit.Must(s.t, err)
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "server"}, NotBefore: root.NotBefore, NotAfter: root.NotAfter,
		IPAddresses: []net.IP{net.ParseIP(farAddress)},
	}
	leafDER, err := x509.CreateCertificate(rand.Reader, leaf, root, &key.PublicKey, key)
	testkit.Must(s.t, err)
	testkit.Write(s.t, s.root, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: rootDER})))
	for _, name := range []string{"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"} {
		s.env = append(slices.Clip(s.env), name+"="+filepath.Join(s.root, "ca.pem"))
	}

	listener, err := net.Listen("tcp", farAddress+":0")
	testkit.Must(s.t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.TLS = &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{leafDER}, PrivateKey: key}},
		NextProtos:   []string{"h2", "http/1.1"},
	}
	server.StartTLS()
	return server
}

func TestAnAgentIsReadThroughHTTPSWithItsOwnBaseURL(t *testing.T) {
	for _, name := range []string{"claude", "codex"} {
		t.Run(name, func(t *testing.T) {
			s := newStageOn(t, named(name), farServer)
			run, output := s.measure(append([]string{"--no-presets", "--proxy", "auto", "--"}, s.commandLine()...)...)
			s.wantWhole(t, run, output)
			testkit.Has(t, output, "through HTTPS_PROXY, reading "+farAddress)
			testkit.Lacks(t, output, "a proxy to", "refused")
		})
	}
}

// registry answers each of the programs below with the version 1.2.3.
func registry(w http.ResponseWriter, r *http.Request) {
	kind, body := "text/plain", "v1.2.3\n"
	switch r.URL.Path {
	case "/repo/info/refs":
		body = strings.Repeat("1", 40) + "\trefs/tags/v1.2.3\n"
	case "/repo/HEAD":
		body = "ref: refs/tags/v1.2.3\n"
	case "/npm/thing":
		kind = "application/json"
		body = `{"name":"thing","dist-tags":{"latest":"1.2.3"},"versions":{"1.2.3":{"name":"thing","version":"1.2.3"}}}`
	case "/pip/thing/":
		kind, body = "text/html", `<!DOCTYPE html><a href="thing-1.2.3-py3-none-any.whl">thing</a>`
	case "/go/made.invalid/thing/@v/v1.2.3.info":
		body = `{"Version":"v1.2.3"}`
	case "/go/made.invalid/thing/@v/v1.2.3.mod":
		body = "module made.invalid/thing\n"
	}
	w.Header().Set("Content-Type", kind)
	fmt.Fprint(w, body)
}

func TestTheAgentsOwnProgramsWorkAsBefore(t *testing.T) {
	s := newStageOn(t, agent{baseURL: "URL={url}"}, func(s *stage, _ http.Handler) *httptest.Server {
		return farServer(s, http.HandlerFunc(registry))
	})
	s.env = append(s.env, "GOFLAGS=-modcacherw", "GOSUMDB=off", "GOTOOLCHAIN=local", "npm_config_update_notifier=false")
	// A cafile in the machine's own settings would hide the test server's authority from npm, with or without stagebar.
	s.env = append(s.env, "npm_config_globalconfig="+filepath.Join(s.root, "no-npmrc"))
	for program, script := range map[string]string{
		"git":  `git ls-remote $URL/repo`,
		"curl": `curl -sS $URL/`,
		"npm":  `npm view --fetch-retries 0 --registry $URL/npm thing version`,
		"pip3": `pip3 index versions --disable-pip-version-check --index-url $URL/pip thing`,
		"go":   `GOPROXY=$URL/go go list -m -versions made.invalid/thing`,
	} {
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil {
				t.Skip(program + " is not installed")
			}
			s.t = t
			run, output := s.measure("--proxy", "https", "--", "sh", "-c", script)
			testkit.Has(t, output, "1.2.3")
			if program != "npm" { // It goes to an address directly, and the others by a tunnel.
				testkit.Has(t, output, "The command connected to "+farAddress)
			}
			testkit.Lacks(t, run.Text("trace.jsonl")+run.Text("report.txt"), farAddress)
		})
	}
}
