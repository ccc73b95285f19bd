package otelocc

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/stagebar/stagebar/internal/instrument/errtype"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

// errClosed is how a call ends when its body is closed before EOF.
var errClosed = errors.New("closed")

// judge returns the call's error.type, or nothing if it succeeded.
func (x *exchange) judge(cause error, facts *modelapi.Facts) string {
	if !x.call.Answered() {
		return x.errorType(cause)
	}
	status := x.response.StatusCode
	failedHandshake := isHandshake(x.request) && status != http.StatusSwitchingProtocols && !isRedirect(status)
	switch {
	case status == http.StatusUpgradeRequired && isHandshake(x.request):
		return "" // That is how a server says to use plain HTTP.
	case status >= http.StatusBadRequest, failedHandshake:
		return strconv.Itoa(status)
	case facts.Error != "":
		return facts.Error
	}
	return x.judgeEnding(cause, facts)
}

func isRedirect(status int) bool { return status/100 == 3 }

// judgeEnding judges how the body of a good response ended. SDKs differ: OpenAI's
// closes at the last event without reading to EOF, and that is a success.
func (x *exchange) judgeEnding(cause error, facts *modelapi.Facts) string {
	closed := errors.Is(cause, errClosed)
	whole := cause == io.EOF //nolint:errorlint // Only EOF itself is a clean end.
	canceled := x.request.Context().Err() != nil
	broken := !closed && !whole && !canceled
	// A stream in a format that we do not know has no last event to miss. At a model's path it
	// is unfinished only if it did not reach EOF.
	expectsLastEvent := facts.API != "" || x.call.Route.API != "" && !whole
	midStream := facts.Streamed && !facts.Finished && !facts.Abandoned && expectsLastEvent
	allRead := x.call.Received() > 0 && x.call.Received() == x.response.ContentLength
	switch {
	case whole && facts.Cut && !facts.Finished:
		return names.ErrorTruncated
	case facts.Finished && (!facts.Trailing || !broken), allRead && !midStream:
		return ""
	case whole && midStream:
		return names.ErrorTruncated
	case whole:
		return ""
	case !closed || canceled && facts.Streamed:
		return x.errorType(cause)
	case midStream:
		return names.ErrorClosedEarly
	}
	return ""
}

// errorType prefers the context's account, since net/http words a timeout as
// "request canceled" when it fires a moment before the context does.
func (x *exchange) errorType(err error) string {
	ctx := x.request.Context()
	if ctx.Err() != nil {
		return errtype.Of(ctx.Err())
	}
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		return names.ErrorTimeout
	}
	return errtype.Of(err)
}
