package call

import (
	"slices"
	"strings"
	"sync"

	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/instrument/contain"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/wire/jsonscan"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
	"github.com/stagebar/stagebar/internal/wire/modelapi/framing"
	"github.com/stagebar/stagebar/internal/wire/prompt"
)

// request is a request's body. It is copied as it is sent, and read by a
// goroutine while the server works, so that reading it delays nothing.
type request struct {
	mu         sync.Mutex
	size, sent int64 // size is 0 or less where it is not known
	encoding   string
	api        modelapi.API
	kept       *scratch        // the copy
	skimmed    *jsonscan.Field // the model's name, where there is no copy
	wanted     bool            // it may be a model's; any other is only counted
	whole      bool
	closed     bool
	reading    sync.WaitGroup

	requestInfo // written by the reading goroutine, and safe to read after close
}

// requestInfo is what is kept of a request once it has been read.
type requestInfo struct {
	model        string
	prewarm      bool
	usageUnasked bool
	newWords     modelapi.Lines
	outline      prompt.Outline
	weight       *prompt.Weight // nil if it was not weighed
}

// scratch is the memory that reading one request needs.
type scratch struct {
	body   []byte
	parsed modelapi.Request
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// maxPooled is the largest request whose memory is kept for the next one.
const maxPooled = 4 << 20

func (s *scratch) free() {
	if cap(s.body) <= maxPooled {
		s.body = s.body[:0]
		scratches.Put(s)
	}
}

// ReadRequest says that the bytes given to Sent may be a model's request, of the
// given size and encoding.
func (c *Call) ReadRequest(size int64, encoding string) {
	q := &c.request
	q.wanted, q.size, q.encoding, q.api = true, size, encoding, c.Route.API
}

// Resend notes that the request is sent again from its start. It reports whether
// the bytes are still wanted.
func (c *Call) Resend() bool {
	q := &c.request
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.whole || q.closed {
		return false
	}
	q.sent, q.kept, q.skimmed = 0, nil, nil
	return true
}

// Sent takes the next bytes of the request, and does not keep p.
func (c *Call) Sent(p []byte, isLast bool) {
	q := &c.request
	q.mu.Lock()
	defer q.mu.Unlock()
	defer contain.Panic(func() { q.closed, q.kept = true, nil })
	isFirst := q.sent == 0 && len(p) > 0
	if q.whole { // A base transport that signs the request, as for AWS, reads its body twice.
		return
	}
	q.sent += int64(len(p))
	if q.closed {
		return
	}
	if isFirst && q.wanted {
		c.beginRequest(p[0])
	}
	if q.sent > modelapi.MaxRequest {
		q.dropCopy()
	}
	if q.kept != nil {
		q.kept.keep(p)
	} else if q.skimmed != nil {
		q.skimmed.Scan(p)
	}
	q.whole = isLast || q.size > 0 && q.sent >= q.size
	c.readIfReady()
}

// beginRequest decides whether to copy the request. Metrics need only the model's name.
func (c *Call) beginRequest(first byte) {
	q := &c.request
	mayBeJSON := first == '{' || first <= ' ' || !framing.IsPlain(q.encoding)
	switch {
	case !mayBeJSON:
	case c.span.IsRecording() && !c.Route.Embeds() && q.size <= modelapi.MaxRequest:
		q.kept = scratches.Get().(*scratch)
		q.kept.body = slices.Grow(q.kept.body, int(max(q.size, 0)))
	default:
		q.skimmed = &jsonscan.Field{Name: "model"}
	}
}

// keep doubles the copy's room, where append would copy a large one many times.
func (s *scratch) keep(p []byte) {
	if needed := len(s.body) + len(p); needed > cap(s.body) {
		s.body = append(make([]byte, 0, min(2*needed, modelapi.MaxRequest)), s.body...)
	}
	s.body = append(s.body, p...)
}

// dropCopy gives up on all but the model's name.
func (q *request) dropCopy() {
	if q.kept != nil {
		q.skimmed = &jsonscan.Field{Name: "model"}
		if q.api != "" {
			q.skimmed.Scan(q.kept.body)
		}
		q.kept.free()
		q.kept = nil
	}
}

// formatIs notes the format of a request whose path did not tell it.
func (c *Call) formatIs(api modelapi.API) {
	q := &c.request
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.api == "" {
		q.api = api
		c.readIfReady()
	}
}

func (c *Call) readIfReady() {
	q := &c.request
	if !q.whole || q.kept == nil || q.api == "" {
		return
	}
	kept, api, encoding := q.kept, q.api, q.encoding
	q.kept = nil
	q.reading.Go(func() {
		defer contain.Panic(nil)
		if !framing.IsPlain(encoding) {
			// What cannot be decoded is of an unknown shape.
			kept.body, _ = framing.DecodeAll(kept.body, encoding, modelapi.MaxRequest)
		}
		kept.parsed.Read(api, c.URL.Hostname(), kept.body)
		c.analyze(&kept.parsed)
		kept.free()
	})
}

// close waits until the request has been read, if it is going to be.
func (q *request) close() {
	q.mu.Lock()
	q.closed = true
	q.dropCopy()
	if q.skimmed != nil {
		q.model, q.skimmed = q.skimmed.Value(), nil
	}
	q.mu.Unlock()
	q.reading.Wait()
}

// BytesSent returns how much of the request has been given to Sent.
func (c *Call) BytesSent() int64 {
	c.request.mu.Lock()
	defer c.request.mu.Unlock()
	return c.request.sent
}

// analyze records the tools that a request answers, and weighs it.
func (c *Call) analyze(parsed *modelapi.Request) {
	q := &c.request
	if c.Route.Model != "" {
		parsed.Model = modelapi.ModelName(c.Route.Model)
	}
	q.model, q.prewarm = parsed.Model, parsed.Prewarm
	if !c.span.IsRecording() {
		return
	}
	if q.model != "" && c.Route.API != "" && !c.client.OmitGenAI { // already now, in case the call hangs
		c.span.SetAttributes(semconv.GenAIOperationNameKey.String(c.Route.Operation), semconv.GenAIRequestModel(q.model))
	}
	if strings.HasSuffix(c.URL.Path, "/responses/compact") {
		parsed.Purpose = names.PurposeCompaction
	}
	if parsed.Purpose != "" {
		c.span.SetAttributes(names.PurposeKey.String(parsed.Purpose))
	}
	q.usageUnasked, q.newWords = parsed.UsageUnasked, newWords(parsed.Items)
	var latest []modelapi.Item
	q.outline, latest = prompt.OutlineOf(parsed)
	asker := c.answerTools(latest, parsed.Items)
	if !c.client.OmitPrompts {
		q.weight = c.client.history.Weigh(parsed, c.span.SpanContext().SpanID(), c.Start, asker)
	}
}
