package tape

import (
	"net/http"
	"sync"
	"time"
)

// take is a reply while it is being recorded. While bytes flow it only copies them.
type take struct {
	recorder        *Recorder
	start           time.Time
	method, path    string
	secrets         []string
	requestEncoding string
	requestLength   int64

	// The request is sent, the reply is read and the pass is ended on three goroutines.
	mu             sync.Mutex
	request        []byte
	requestWhole   bool
	reply          reply
	size           int
	saved          bool // the tape has its cue, and perhaps some chunks
	stopped, ended bool
}

func newTake(r *Recorder, method string, req *http.Request) *take {
	return &take{
		recorder: r, start: time.Now(), method: method, path: req.URL.Path, secrets: secretsOf(req),
		requestEncoding: req.Header.Get("Content-Encoding"), requestLength: req.ContentLength,
	}
}

// sent takes more of the request.
func (t *take) sent(data []byte, last bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.ended && len(t.request) <= maxBody {
		t.request = append(t.request, data...)
		t.requestWhole = last || int64(len(t.request)) == t.requestLength
	}
}

func (t *take) answered(res *http.Response) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reply.Status, t.reply.HeaderAt = res.StatusCode, time.Since(t.start)
	t.reply.Header = blankHeader(res.Header, t.secrets)
}

// received takes a chunk of a body, or a message of the given kind.
func (t *take) received(data []byte, kind messageKind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.size += len(data)
	if !t.ended && t.size <= maxBody {
		c := newChunk(time.Since(t.start), data)
		c.Kind = kind
		t.reply.Chunks = append(t.reply.Chunks, c)
	}
}

func (t *take) trailed(trailer http.Header) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reply.Trailer = blankHeader(trailer, t.secrets)
}

// checkpoint writes what has come so far. On a socket, more may follow.
func (t *take) checkpoint() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.ended {
		t.recorder.attempt(t.path, t.save)
	}
}

// stop notes how and when the reply ended. Only the first call does anything.
func (t *take) stop(how ending) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.stopped {
		t.stopped, t.reply.Ending, t.reply.EndAt = true, how, time.Since(t.start)
	}
}

// end stops the reply, and writes it to the tape, once.
func (t *take) end(how ending) {
	t.stop(how)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return
	}
	t.ended = true
	if !t.saved || len(t.reply.Chunks) > 0 || t.reply.Ending == broken {
		t.recorder.attempt(t.path, t.save)
	}
	t.recorder.forget(t)
}

func (t *take) save() (err error) {
	r := t.reply
	t.reply.Chunks = nil
	if t.size > maxBody || len(t.request) > maxBody {
		return errTooLarge
	}
	if !t.saved {
		if t.reply.Cue, err = t.cue(); err != nil {
			return err
		}
		t.saved, t.request = true, nil
	}
	r.Cue = t.reply.Cue

	if r.onSocket() {
		for i, message := range r.Chunks {
			r.Chunks[i] = blankMessage(message, t.secrets)
		}
		return t.recorder.add(&r)
	}
	plain, err := decompress(r.Header.Get("Content-Encoding"), r.Chunks)
	if err != nil {
		return err
	}
	r.Header.Del("Content-Encoding")
	r.Chunks = blank(plain, t.secrets)
	return t.recorder.add(&r)
}

func blankMessage(message chunk, secrets []string) chunk {
	blanked := newChunk(message.At, joined(blank([]chunk{message}, secrets)))
	blanked.Kind = message.Kind
	return blanked
}

func (t *take) cue() (cue, error) {
	if !t.requestWhole {
		return cue{place: place{Method: t.method, Path: t.path}, Partial: true}, nil
	}
	return encodedCue(t.method, t.path, t.requestEncoding, t.request)
}

// encodedCue returns the cue of a request that may be compressed.
func encodedCue(method, path, encoding string, body []byte) (cue, error) {
	plain, err := decompress(encoding, []chunk{{Bytes: body}})
	return cueOf(method, path, joined(plain)), err
}
