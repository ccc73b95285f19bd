package relay

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	grpcgzip "google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/stagebar/stagebar/internal/otlpenv"
)

// The content types of OTLP over HTTP.
const (
	TypeProtobuf = "application/x-protobuf"
	TypeJSON     = "application/json"
)

const attempts = 3

// Sender sends one signal to its target.
type Sender struct {
	target   otlpenv.Target
	settings otlpenv.Connection
	http     *http.Client
	grpc     *grpc.ClientConn
}

// NewSender prepares to send as the OTEL_* variables say. It must be closed.
func NewSender(target otlpenv.Target) (*Sender, error) {
	settings, err := target.Signal.Connection()
	if err != nil {
		return nil, err
	}
	s := &Sender{target: target, settings: settings}
	if target.Protocol != otlpenv.GRPC {
		s.http = &http.Client{
			Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: settings.TLS, ForceAttemptHTTP2: true},
			// The headers hold keys, and the user named one place.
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

// transient marks a failure that OTLP says to retry.
type transient struct{ error }

// Send sends a request in protobuf, and tries again a few times where that may help.
func (s *Sender) Send(ctx context.Context, request []byte) (rejected Rejection, err error) {
	send := s.post
	if s.grpc != nil {
		send = s.invoke
	}
	response := ptraceotlp.NewExportResponse() // The other signals' have the same fields.
	for attempt := 1; ; attempt++ {
		attemptCtx, cancel := context.WithTimeout(ctx, s.settings.Timeout)
		err = send(attemptCtx, request, response)
		timedOut := attemptCtx.Err() != nil
		cancel()
		if _, again := errors.AsType[transient](err); !again || timedOut || attempt == attempts {
			partial := response.PartialSuccess()
			return Rejection{partial.RejectedSpans(), partial.ErrorMessage()}, err
		}
		select {
		case <-time.After(time.Duration(attempt) * 400 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}

func (s *Sender) invoke(ctx context.Context, request []byte, response ptraceotlp.ExportResponse) error {
	options := []grpc.CallOption{grpc.ForceCodecV2(RawCodec{})}
	if s.settings.Gzip {
		options = append(options, grpc.UseCompressor(grpcgzip.Name))
	}
	for name := range s.settings.Headers {
		ctx = metadata.AppendToOutgoingContext(ctx, name, s.settings.Headers.Get(name))
	}
	var answer []byte
	err := s.grpc.Invoke(ctx, Methods[s.target.Signal], &request, &answer, options...)
	if status.Code(err) == codes.Unavailable {
		return transient{err}
	} else if err != nil {
		return err
	}
	return response.UnmarshalProto(answer)
}

func (s *Sender) post(ctx context.Context, request []byte, response ptraceotlp.ExportResponse) error {
	req, err := s.newPost(ctx, request)
	if err != nil {
		return err
	}
	res, err := s.http.Do(req)
	if err != nil {
		return transient{errors.Unwrap(err)} // without the URL
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(res.Body, 4<<20))
	refusal, contentType := fmt.Errorf("the collector answered with status %d", res.StatusCode), res.Header.Get("Content-Type")
	switch {
	case slices.Contains([]int{429, 502, 503, 504}, res.StatusCode):
		return transient{refusal}
	case res.StatusCode/100 != 2:
		return refusal
	case err != nil || len(answer) == 0:
		return err
	case strings.HasPrefix(contentType, TypeJSON):
		return response.UnmarshalJSON(answer)
	case strings.HasPrefix(contentType, "text/html"):
		return errors.New("the answer is a web page, so this is no OTLP endpoint")
	case strings.HasPrefix(contentType, TypeProtobuf):
		return response.UnmarshalProto(answer)
	}
	return nil
}

func (s *Sender) newPost(ctx context.Context, body []byte) (*http.Request, error) {
	header := s.settings.Headers.Clone()
	header.Set("Content-Type", TypeProtobuf)
	if s.target.Protocol == otlpenv.JSON {
		message := NewMessage(s.target.Signal)
		decodeErr := message.UnmarshalProto(body)
		encoded, err := message.MarshalJSON()
		if err := cmp.Or(decodeErr, err); err != nil {
			return nil, err
		}
		body = encoded
		header.Set("Content-Type", TypeJSON)
	}
	if s.settings.Gzip {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(body) // It writes to memory.
		_ = w.Close()
		body = packed.Bytes()
		header.Set("Content-Encoding", "gzip")
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.target.URL.String(), bytes.NewReader(body))
	if err == nil {
		req.Header = header
	}
	return req, err
}
