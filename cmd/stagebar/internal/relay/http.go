package relay

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

// maxAnswer is the most of a collector's answer that is read, as OTLP advises.
const maxAnswer = 4 << 20

// retryableStatuses are those that OTLP says to retry.
var retryableStatuses = []int{
	http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

// post sends a request once, over HTTP.
func (s *Sender) post(ctx context.Context, request []byte) (Rejection, error) {
	req, err := s.newPost(ctx, request)
	if err != nil {
		return Rejection{}, err
	}
	res, err := s.http.Do(req)
	if err != nil {
		err = errors.Unwrap(err) // without the URL
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return Rejection{}, err
		}
		return Rejection{}, transientError{error: err}
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(res.Body, maxAnswer))
	contentType, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type")) // Without one, the answer is not read.
	if res.StatusCode/100 != 2 {
		err := fmt.Errorf("the collector answered with status %d%s", res.StatusCode, s.because(reasonIn(contentType, answer)))
		if slices.Contains(retryableStatuses, res.StatusCode) {
			err = transientError{err, retryAfter(res.Header.Get("Retry-After"))}
		}
		return Rejection{}, err
	}
	switch {
	case err != nil || len(answer) == 0:
		return Rejection{}, err
	case contentType == "text/html":
		return Rejection{}, errors.New("the answer is a web page, so this is no OTLP endpoint")
	case contentType == TypeJSON:
		return s.rejectionIn(answer, ptraceotlp.ExportResponse.UnmarshalJSON), nil
	case contentType == TypeProtobuf:
		return s.rejectionIn(answer, ptraceotlp.ExportResponse.UnmarshalProto), nil
	}
	return Rejection{}, nil
}

// reasonIn reads a refusal. By OTLP it is a Status message; gateways in front of a
// collector write plain text, or JSON of their own.
func reasonIn(contentType string, answer []byte) string {
	switch contentType {
	case TypeProtobuf:
		var refusal status.Status
		_ = proto.Unmarshal(answer, &refusal) // The status code then stands alone.
		return refusal.GetMessage()
	case TypeJSON:
		text := func(path string) string { return gjson.GetBytes(answer, path).Str }
		return cmp.Or(text("message"), text("error.message"), text("error"))
	case "text/plain":
		return string(answer)
	}
	return ""
}

// retryAfter reads the header's seconds or date. It returns 0 or less for anything else.
func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseUint(header, 10, 32)
	return time.Duration(seconds) * time.Second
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
