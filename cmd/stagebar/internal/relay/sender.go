package relay

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/stagebar/stagebar/internal/ingest/scrub/redact"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

// The content types of OTLP over HTTP.
const (
	TypeProtobuf = "application/x-protobuf"
	TypeJSON     = "application/json"
)

// Sender sends one signal to its target.
type Sender struct {
	target   otlpenv.Target
	settings otlpenv.Connection
	http     *http.Client
	grpc     *grpc.ClientConn
}

// NewSender prepares to send as the OTEL_* variables say. It must be closed.
func NewSender(target otlpenv.Target) (*Sender, error) {
	settings, err := target.Connection()
	if err != nil {
		return nil, err
	}
	s := &Sender{target: target, settings: settings}
	if target.Protocol != otlpenv.GRPC {
		s.http = &http.Client{
			Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: settings.TLS, ForceAttemptHTTP2: true},
			// A redirect would take the headers, which hold keys, to a server that the user did not name.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
		return s, nil
	}
	security := insecure.NewCredentials()
	if target.URL.Scheme == "https" {
		security = credentials.NewTLS(settings.TLS)
	}
	s.grpc, err = grpc.NewClient(target.URL.Host, grpc.WithTransportCredentials(security))
	return s, err
}

// Close ends the connections.
func (s *Sender) Close() {
	if s.grpc != nil {
		_ = s.grpc.Close() // Nothing is in flight.
	} else {
		s.http.CloseIdleConnections()
	}
}

// Rejection is a collector's partial success.
type Rejection struct {
	Spans   int64
	Message string
}

// Send sends a request in protobuf, and tries again where OTLP says to.
func (s *Sender) Send(ctx context.Context, request []byte) (Rejection, error) {
	send := s.post
	if s.grpc != nil {
		send = s.invoke
	}
	return retry(ctx, func() (Rejection, error) {
		tryCtx, cancel := context.WithTimeoutCause(ctx, s.settings.Timeout, errTimeout)
		defer cancel()
		rejected, err := send(tryCtx, request)
		if err != nil && errors.Is(context.Cause(tryCtx), errTimeout) {
			// The timeout is the user's limit for one request, so there is no second try.
			err = fmt.Errorf("%w of %s", errTimeout, s.settings.Timeout)
		}
		return rejected, err
	})
}

var errTimeout = errors.New("the collector did not answer within the timeout")

// rejectionIn reads the answer to a request that succeeded. Some servers answer
// with a mere "OK", which rejects nothing.
func (s *Sender) rejectionIn(answer []byte, unmarshal func(ptraceotlp.ExportResponse, []byte) error) Rejection {
	response := ptraceotlp.NewExportResponse() // The other signals' have the same fields.
	if unmarshal(response, answer) != nil {
		return Rejection{}
	}
	partial := response.PartialSuccess()
	return Rejection{partial.RejectedSpans(), s.withoutKeys(partial.ErrorMessage())}
}

// because returns a collector's reason as the end of a sentence.
func (s *Sender) because(reason string) string {
	reason = strings.Join(strings.Fields(s.withoutKeys(reason)), " ")
	if reason == "" {
		return ""
	}
	return fmt.Sprintf(": %.300s", reason)
}

// withoutKeys is for a collector that quotes the header which it refuses.
func (s *Sender) withoutKeys(text string) string {
	var keys []string
	for _, values := range s.settings.Headers {
		keys = append(keys, values...)
	}
	return redact.Without(text, keys...)
}
