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

	"github.com/stagebar/stagebar/internal/ingest/scrub/redact"
	"github.com/stagebar/stagebar/internal/instrument/contain"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
	"github.com/stagebar/stagebar/internal/words"
)

// Recorder writes the replies of the first measured pass to a tape. It passes every
// byte on unchanged. If it cannot keep a reply, that costs the tape and not the request.
type Recorder struct {
	path   string
	saving sync.WaitGroup

	mu        sync.Mutex
	tape      *writer // nil once it is finished
	recording bool
	requests  int
	open      map[*take]struct{}
	failure   error // the first
	outcome   outcome
}

// Record starts a tape at path. Once it has ended well, it replaces a tape that is there.
// It replaces no other file.
func Record(path string) (*Recorder, error) {
	folders, err := workingFolders()
	if err != nil {
		return nil, err
	}
	tape, err := create(path, label{Format: format, Lines: unfinished, Folders: folders, Trees: repositoriesAround(folders)})
	if err != nil {
		return nil, fmt.Errorf("cannot record to %s: %w", path, err)
	}
	return &Recorder{path: path, tape: tape, open: map[*take]struct{}{}}, nil
}

// BeginPass starts the recording, if this is the first measured pass.
func (r *Recorder) BeginPass(measured bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recording = measured && r.tape != nil
}

// EndPass finishes the tape, with the replies that were still on their way as far as they had come.
func (r *Recorder) EndPass(succeeded bool) (note string, err error) {
	if !r.stopRecording() {
		return "", nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	flaw := r.flaw(succeeded)
	aside, err := r.finish(flaw == "")
	oldStays := fmt.Sprintf("%s, so the tape %s stays as it was", flaw, r.path)
	switch err = cmp.Or(r.failure, err); {
	case err != nil && aside == "":
		return "", fmt.Errorf("the tape %s is not whole: %w", r.path, err)
	case r.requests == 0:
		return "no request came through the proxy, so nothing was recorded to " + r.path, nil
	case aside == "":
		return fmt.Sprintf("recorded the replies to %s in %s", words.Count(r.requests, "request"), r.path), nil
	case r.outcome.anyAnswered:
		oldStays += "; this recording is in " + aside
	}
	if !succeeded { // The status is the command's.
		return oldStays, nil
	}
	return "", errors.New(oldStays)
}

// stopRecording waits until the tape has every reply, and reports whether it was recording.
func (r *Recorder) stopRecording() (wasRecording bool) {
	r.mu.Lock()
	wasRecording, r.recording = r.recording, false
	open := slices.Collect(maps.Keys(r.open))
	r.mu.Unlock()
	for _, t := range open {
		t.end(abandoned)
	}
	r.saving.Wait()
	return wasRecording
}

// flaw says why the recording is not to replace a tape, or nothing.
func (r *Recorder) flaw(succeeded bool) string {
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
func (r *Recorder) finish(replace bool) (aside string, err error) {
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
func (r *Recorder) Close() (err error) {
	r.stopRecording()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tape != nil {
		_, err = r.finish(false)
	}
	return err
}

// outcome is how the server took the recorded requests.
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
	isCall := r.Cue.Method == socketMessage || modelapi.RouteOf(r.Cue.Path).API != ""
	o.anyAnswered = o.anyAnswered || answered
	if isCall && !o.lastIsCall || isCall == o.lastIsCall && r.Number > o.last {
		o.last, o.lastIsCall, o.lastAnswered = r.Number, isCall, answered
	}
}

// begin starts to keep the reply to a request. It returns nil outside the recorded pass.
func (r *Recorder) begin(method string, req *http.Request) *take {
	t := newTake(r, method, req)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.recording {
		return nil
	}
	r.requests++
	t.reply.Number, r.open[t] = r.requests, struct{}{}
	return t
}

func (r *Recorder) add(reply *reply) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outcome.add(reply)
	return r.tape.add(reply)
}

func (r *Recorder) forget(t *take) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.open, t)
}

// attempt runs a step of the recording, and notes its failure or its panic.
func (r *Recorder) attempt(path string, step func() error) (succeeded bool) {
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
func (r *Recorder) Transport(upstream http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		t := r.begin(req.Method, req)
		if t == nil {
			return upstream.RoundTrip(req)
		}
		var connected atomic.Bool
		out := req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
			GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
		}))
		if req.Body == nil || req.Body == http.NoBody {
			t.sent(nil, true)
		} else {
			out.Body = requestTap{req.Body, t}
		}

		res, err := upstream.RoundTrip(out)
		switch {
		case err != nil && !connected.Load() && req.Context().Err() == nil:
			t.end(unreachable)
		case err != nil:
			t.end(whoHungUp(req))
		case res.StatusCode == http.StatusSwitchingProtocols:
			t.answered(res)
			res.Body = r.tapSocket(req, res, t)
		case res.Body == http.NoBody:
			t.answered(res)
			t.end(whole)
		default:
			t.answered(res)
			res.Body = &replyTap{ReadCloser: res.Body, request: req, response: res, take: t}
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

// requestTap shows a request's bytes to its take.
type requestTap struct {
	io.ReadCloser
	take *take
}

func (b requestTap) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.take.sent(p[:n], errors.Is(err, io.EOF))
	return n, err
}

// replyTap shows a reply's bytes to its take. It is saved at Close.
type replyTap struct {
	io.ReadCloser
	request  *http.Request
	response *http.Response
	take     *take
	read     int64
}

func (b *replyTap) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.take.received(p[:n], "")
	}
	b.read += int64(n)
	// HTTP/2 tells of the end in a later read, by when the agent may have left.
	if err == io.EOF || b.read == b.response.ContentLength && len(b.response.Trailer) == 0 {
		b.take.trailed(b.response.Trailer)
		b.take.stop(whole)
	} else if err != nil {
		b.take.stop(whoHungUp(b.request))
	}
	return n, err
}

func (b *replyTap) Close() error {
	b.take.end(abandoned)
	return b.ReadCloser.Close()
}
