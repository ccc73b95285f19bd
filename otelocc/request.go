package otelocc

import (
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/wire/call"
)

// statedAttempt returns the number that an SDK gives this attempt, from 1, or 0.
func statedAttempt(header http.Header) int {
	const bits = 10 // No client tries a thousand times.
	// OpenAI's and Anthropic's count the retries.
	if stated := header.Get("X-Stainless-Retry-Count"); stated != "" {
		if retries, err := strconv.ParseUint(stated, 10, bits); err == nil {
			return int(retries) + 1
		}
	}
	// AWS's write "attempt=2; max=3".
	_, stated, found := strings.Cut(header.Get("Amz-Sdk-Request"), "attempt=")
	if !found {
		return 0
	}
	stated, _, _ = strings.Cut(stated, ";")
	if attempt, err := strconv.ParseUint(stated, 10, bits); err == nil {
		return int(attempt)
	}
	return 0
}

func isGET(req *http.Request) bool { return req.Method == http.MethodGet || req.Method == "" }

// smallRequest is the size below which a body is not wrapped, unless it may be a model's.
// net/http sends a body that it knows to be in memory in the same packet as the headers,
// and a wrapper would hide that from it.
const smallRequest = 1 << 10

// tapRequest shows the call the body of req as the base sends it.
func (x *exchange) tapRequest(req *http.Request) {
	if !x.call.Observed() || req.Body == nil || req.Body == http.NoBody {
		return
	}
	mayBeModels := x.call.Route.API != "" ||
		req.Method == http.MethodPost && (req.ContentLength >= smallRequest || x.transport.hasGateway.Load())
	if !mayBeModels && req.ContentLength > 0 {
		return
	}
	if req.Method == http.MethodPost {
		x.call.ReadRequest(req.ContentLength, req.Header.Get("Content-Encoding"))
	}
	req.Body = &requestBody{req.Body, &x.call}
	// net/http starts again if it finds that the server has closed an idle connection.
	if getBody := req.GetBody; getBody != nil {
		req.GetBody = func() (io.ReadCloser, error) {
			body, err := getBody()
			if err == nil && body != nil && x.call.Resend() {
				body = &requestBody{body, &x.call}
			}
			return body, err
		}
	}
}

type requestBody struct {
	io.ReadCloser
	call *call.Call
}

func (b *requestBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.call.Sent(p[:min(max(n, 0), len(p))], err == io.EOF)
	return n, err
}

// noteBytesOut notes the size of what was sent, if that is known.
func (x *exchange) noteBytesOut() {
	length, counted := max(x.request.ContentLength, 0), x.call.BytesSent()
	wasSent := x.call.Answered() || x.link.hooked && x.call.Phase() == work.FirstByte
	switch {
	case counted > 0:
		x.call.Note(names.BytesOutKey.Int64(counted))
	case wasSent || length == 0:
		x.call.Note(names.BytesOutKey.Int64(length))
	}
}
