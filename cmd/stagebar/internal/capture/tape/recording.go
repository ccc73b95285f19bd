package tape

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/rewrite"
	"github.com/stagebar/stagebar/internal/ingest/scrub/redact"
	"github.com/stagebar/stagebar/internal/instrument/contain"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
	"github.com/stagebar/stagebar/internal/words"
)

// Recording writes the replies of the first measured pass to a tape. Unless the agent is in a copy, it
// passes every byte on unchanged. If it cannot keep a reply, that costs the tape and not the request.
type Recording struct {
	path   string
	saving sync.WaitGroup
	ids    ledger
	moves  *rewrite.Paths // nil unless the agent is in a copy

	mu       sync.Mutex
	tape     *writer // nil once it is finished
	isActive bool    // the recorded pass is under way
	requests int
	open     map[*exchange]struct{}
	failure  error // the first
	outcome  outcome
	lastStep lastStep
	lives    []processes.Life
}

// Record starts a tape at path. Once it has ended well, it replaces a tape that is there.
// It replaces no other file.
func Record(path string) (*Recording, error) {
	folders, err := workingFolders()
	if err != nil {
		return nil, err
	}
	return startRecording(path, fileHeader{Folders: folders, Trees: repositoriesAround(folders)})
}

func startRecording(path string, header fileHeader) (*Recording, error) {
	header.Format, header.Lines = format, unfinished
	tape, err := create(path, header)
	if err != nil {
		return nil, fmt.Errorf("cannot record to %s: %w", path, err)
	}
	return &Recording{
		path: path, tape: tape, open: map[*exchange]struct{}{}, ids: ledger{origins: map[string]origin{}},
	}, nil
}

// BeginPass starts the recording, if this is the first measured pass.
func (r *Recording) BeginPass(measured bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isActive = measured && r.tape != nil
}

// Ran takes the programs, for the tape's last line.
func (r *Recording) Ran(lives []processes.Life) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lives = lives
}

// EndPass finishes the tape, with the replies that were still on their way as far as they had come.
func (r *Recording) EndPass(succeeded bool) (note string, err error) {
	if !r.stopRecording() {
		return "", nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if ran := r.lastStep.programs(r.lives); len(ran) > 0 {
		r.failure = cmp.Or(r.failure, addLine(r.tape, "programs", ran))
	}
	defect := r.defect(succeeded)
	draft, err := r.finish(defect == "")
	oldStays := fmt.Sprintf("%s, so the tape %s stays as it was", defect, r.path)
	switch err = cmp.Or(r.failure, err); {
	case err != nil && draft == "":
		return "", fmt.Errorf("the tape %s is not whole: %w", r.path, err)
	case r.requests == 0:
		return "no request came through the proxy, so nothing was recorded to " + r.path, nil
	case draft == "":
		return fmt.Sprintf("recorded the replies to %s in %s", words.Count(r.requests, "request"), r.path), nil
	case r.outcome.anyAnswered:
		oldStays += "; this recording is in " + draft
	}
	if !succeeded { // The status is the command's.
		return oldStays, nil
	}
	return "", errors.New(oldStays)
}

// Usable says why a recording whose command has ended well is no task to replay, or nil.
func (r *Recording) Usable() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.requests == 0 {
		return errors.New("no request came through the proxy")
	}
	if defect := r.defect(true); defect != "" {
		return errors.New(defect)
	}
	return nil
}

// stopRecording waits until the tape has every reply, and reports whether it was recording.
func (r *Recording) stopRecording() (wasRecording bool) {
	r.mu.Lock()
	wasRecording, r.isActive = r.isActive, false
	open := slices.Collect(maps.Keys(r.open))
	r.mu.Unlock()
	for _, e := range open {
		e.end(abandoned)
	}
	r.saving.Wait()
	return wasRecording
}

// defect says why the recording is not to replace a tape, or nothing.
func (r *Recording) defect(succeeded bool) string {
	switch {
	case r.failure != nil:
		return fmt.Sprintf("the recording is not whole (%v)", r.failure)
	case !r.outcome.lastAnswered:
		return "the server refused the last call, or could not be reached"
	case !succeeded:
		return "the command failed"
	}
	return ""
}

// finish closes the tape. If an old one stays, it returns the file that the new one went
// to, and removes that if no request got an answer. The caller holds the lock.
func (r *Recording) finish(replace bool) (draft string, err error) {
	tape := r.tape
	r.tape = nil
	path, err := tape.finish(replace)
	if path == tape.path {
		return "", err
	}
	if !r.outcome.anyAnswered {
		err = cmp.Or(err, os.Remove(path))
	}
	return filepath.Join(filepath.Dir(r.path), filepath.Base(path)), err
}

// Close finishes a tape whose pass never ended.
func (r *Recording) Close() (err error) {
	r.stopRecording()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tape != nil {
		_, err = r.finish(false)
	}
	return err
}

// outcome is how the server answered the recorded requests. A recording that ends in a refusal,
// as when the key has expired, must not replace a good tape.
type outcome struct {
	anyAnswered, lastAnswered bool
	// The last is the latest model call. Only without one is it any request, since
	// agents also try routes that a gateway may lack.
	last       int
	lastIsCall bool
}

func (o *outcome) add(r *reply) {
	if r.Ending == abandoned && r.Status == 0 && len(r.Chunks) == 0 {
		return // An agent may well exit while a side call still waits.
	}
	answered := r.Status < http.StatusBadRequest && r.Ending != unreachable && r.Ending != broken
	isCall := r.Fingerprint.Method == socketMessage || modelapi.RouteOf(r.Fingerprint.Path).API != ""
	o.anyAnswered = o.anyAnswered || answered
	isFirstCall := isCall && !o.lastIsCall
	isLaterOfItsKind := isCall == o.lastIsCall && r.Number > o.last
	if isFirstCall || isLaterOfItsKind {
		o.last, o.lastIsCall, o.lastAnswered = r.Number, isCall, answered
	}
}

// begin starts to keep the reply to a request. It returns nil outside the recorded pass.
func (r *Recording) begin(method string, req *http.Request) *exchange {
	e := newExchange(r, method, req)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isActive {
		return nil
	}
	r.requests++
	e.reply.Number, r.open[e] = r.requests, struct{}{}
	return e
}

func (r *Recording) add(reply *reply, asked time.Time) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outcome.add(reply)
	r.lastStep.note(asked, reply.Fingerprint.position)
	return addLine(r.tape, "reply", reply)
}

func (r *Recording) forget(e *exchange) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.open, e)
}

// attempt runs a step of the recording, and notes its failure or its panic.
func (r *Recording) attempt(path string, step func() error) (succeeded bool) {
	fail := func(err error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.failure = cmp.Or(r.failure, fmt.Errorf("cannot keep a reply from %s: %w", redact.Path(path), err))
	}
	defer contain.Panic(func() { fail(errFault) })
	err := step()
	if err != nil {
		fail(err)
	}
	return err == nil
}

var errFault = errors.New("stagebar has a fault")

// Transport returns upstream, with its replies recorded.
func (r *Recording) Transport(upstream http.RoundTripper) http.RoundTripper {
	if r.moves != nil {
		return moveLive(*r.moves, r.tap(upstream))
	}
	return r.tap(upstream)
}

func (r *Recording) tap(upstream http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		e := r.begin(req.Method, req)
		if e == nil {
			return upstream.RoundTrip(req)
		}
		var connected atomic.Bool
		out := req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
			GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
		}))
		if req.Body == nil || req.Body == http.NoBody {
			e.sent(nil, true)
		} else {
			out.Body = requestTap{req.Body, e}
		}

		res, err := upstream.RoundTrip(out)
		switch {
		case err != nil && !connected.Load() && req.Context().Err() == nil:
			e.end(unreachable)
		case err != nil:
			e.end(whoHungUp(req))
		case res.StatusCode == http.StatusSwitchingProtocols:
			e.answered(res)
			res.Body = r.tapSocket(req, res, e)
		case res.Body == http.NoBody:
			e.answered(res)
			e.end(whole)
		default:
			e.answered(res)
			res.Body = &replyTap{ReadCloser: res.Body, request: req, response: res, exchange: e}
		}
		return res, err
	})
}

func whoHungUp(req *http.Request) ending {
	if req.Context().Err() != nil {
		return abandoned
	}
	return broken
}

func isWebSocket(header http.Header) bool {
	return strings.EqualFold(header.Get("Upgrade"), "websocket")
}

// requestTap shows a request's bytes to its exchange.
type requestTap struct {
	io.ReadCloser
	exchange *exchange
}

func (b requestTap) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.exchange.sent(p[:n], errors.Is(err, io.EOF))
	return n, err
}

// replyTap shows a reply's bytes to its exchange. It is saved at Close.
type replyTap struct {
	io.ReadCloser
	request  *http.Request
	response *http.Response
	exchange *exchange
	read     int64
}

func (b *replyTap) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.exchange.received(p[:n], "")
	}
	b.read += int64(n)
	// HTTP/2 tells of the end in a later read, by when the agent may have left.
	if err == io.EOF || b.read == b.response.ContentLength && len(b.response.Trailer) == 0 {
		b.exchange.trailed(b.response.Trailer)
		b.exchange.stop(whole)
	} else if err != nil {
		b.exchange.stop(whoHungUp(b.request))
	}
	return n, err
}

func (b *replyTap) Close() error {
	b.exchange.end(abandoned)
	return b.ReadCloser.Close()
}
