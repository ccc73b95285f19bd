package dialect

import (
	"net"

	"go.opentelemetry.io/collector/pdata/ptrace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

var (
	serverAddress = reads(semconv.ServerAddressKey)
	serverPort    = reads(semconv.ServerPortKey)
	errorType     = reads(semconv.ErrorTypeKey)
	httpMethod    = reads(semconv.HTTPRequestMethodKey)
	httpStatus    = reads(semconv.HTTPResponseStatusCodeKey)
	oldHTTPMethod = reads("http.method")
	oldHTTPStatus = reads("http.status_code")
)

// network reads the general conventions: servers, errors and HTTP clients.
func network(s *source, r *record, kind ptrace.SpanKind) {
	if r.Kind == work.NoCall {
		isHTTP := s.has(httpMethod, oldHTTPMethod)
		if isHTTP && kind == ptrace.SpanKindServer {
			r.Flags |= span.Served
		}
		if !isHTTP || kind != ptrace.SpanKindClient {
			return
		}
		r.Flags |= span.ForeignHTTP
	} else {
		r.Server = server(s)
	}
	if status := s.count(httpStatus, oldHTTPStatus); status.N() >= 400 {
		r.Error = status.String()
	}
	if s.has(errorType) {
		r.Error = s.text(errorType)
	}
	if r.Error != "" && !r.Has(span.Interrupted) {
		r.Flags |= span.Failed
	}
}

func server(s *source) string {
	host := s.text(serverAddress)
	if host == "" || !s.has(serverPort) {
		return host
	}
	return net.JoinHostPort(host, s.text(serverPort))
}
