package otlpenv

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

// Connection is how to talk to a collector, for senders that are not the SDK's.
type Connection struct {
	Headers http.Header
	TLS     *tls.Config
	Gzip    bool
	Timeout time.Duration
}

// Connection reads the signal's headers, certificates, compression and timeout.
func (t Target) Connection() (Connection, error) {
	s := t.Signal
	c := Connection{
		Headers: http.Header{}, TLS: &tls.Config{},
		Gzip: s.Get("COMPRESSION") == "gzip", Timeout: 10 * time.Second,
	}
	if millis, err := strconv.ParseUint(s.Get("TIMEOUT"), 10, 31); err == nil && millis > 0 {
		c.Timeout = time.Duration(millis) * time.Millisecond
	}
	for pair := range strings.SplitSeq(s.Get("HEADERS"), ",") {
		name, value, _ := strings.Cut(pair, "=")
		if value, err := url.PathUnescape(value); err == nil && strings.TrimSpace(name) != "" && !t.withoutHeaders {
			c.Headers.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	if path := s.Get("CERTIFICATE"); path != "" {
		pem, err := os.ReadFile(path)
		c.TLS.RootCAs = x509.NewCertPool()
		if err != nil || !c.TLS.RootCAs.AppendCertsFromPEM(pem) {
			return c, fmt.Errorf("%sCERTIFICATE: cannot read a PEM certificate from %s", Prefix, path)
		}
	}
	if path := s.Get("CLIENT_CERTIFICATE"); path != "" {
		pair, err := tls.LoadX509KeyPair(path, s.Get("CLIENT_KEY"))
		if err != nil {
			return c, fmt.Errorf("%sCLIENT_CERTIFICATE: %w", Prefix, err)
		}
		c.TLS.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}
