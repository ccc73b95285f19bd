package otelocc

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/errtype"
	"github.com/stagebar/stagebar/internal/modelapi"
	"github.com/stagebar/stagebar/internal/names"
)

// retryCountHeader is where the OpenAI and Anthropic SDKs number their attempts, from 0.
const retryCountHeader = "X-Stainless-Retry-Count"

func (x *exchange) server() (address, port attribute.KeyValue) {
	u, number := x.request.URL, 80
	if u.Port() != "" {
		number, _ = strconv.Atoi(u.Port())
	} else if u.Scheme == "https" {
		number = 443
	}
	return semconv.ServerAddress(u.Hostname()), semconv.ServerPort(number)
}

// describeRequest returns the attributes that are known before the call starts.
func (x *exchange) describeRequest() []attribute.KeyValue {
	kind := names.HTTPCall
	if x.request.Method == http.MethodPost {
		if x.route = modelapi.RouteOf(x.request.URL.Path); x.route.API != "" {
			kind = names.ModelCall
		}
	}
	address, port := x.server()
	attrs := append(x.attrSpace[:0],
		names.StageKey.String(names.Wire.String()), names.KindKey.String(kind.String()), address, port)
	if header := x.request.Header.Get(retryCountHeader); header != "" {
		if retries, err := strconv.ParseUint(header, 10, 10); err == nil {
			attrs = append(attrs, names.AttemptKey.Int(int(retries)+1))
		}
	}
	return attrs
}

// describeOutcome sets the last attributes, and records a model call's metrics.
func (x *exchange) describeOutcome(facts modelapi.Facts, errorType string, length time.Duration) {
	if !x.observed {
		return
	}
	sent, model := x.requestBody.seen()
	switch length := max(x.request.ContentLength, 0); {
	case x.requestBody.ReadCloser != nil:
		x.note(names.BytesOutKey.Int64(sent))
	case x.answered, x.hooked && x.phase == names.FirstByte, length == 0:
		x.note(names.BytesOutKey.Int64(length))
	}
	x.note(names.BytesInKey.Int64(x.received))
	if x.answered {
		x.note(names.StreamedKey.Bool(facts.Streamed))
	}
	if facts.API != "" && x.route.API == "" {
		x.note(names.KindKey.String(names.ModelCall.String()))
	}
	if api := cmp.Or(facts.API, x.route.API); api != "" && !x.transport.omitGenAI {
		x.describeModel(x.modelKey(api, cmp.Or(x.route.Model, model), facts), facts, errorType, length)
	}
	x.setAttributes()
	if errorType != "" {
		errtype.Mark(x.span, errorType)
	}
}
