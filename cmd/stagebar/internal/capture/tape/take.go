package tape

import (
	"net/http"
	"sync"
	"time"
)

// take is a reply while it is being recorded. The agent's bytes are only copied. All
// other work is done on goroutines of its own, or it would count as the agent's time.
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
	readRequest    func() (wholeRequest, error) // set once the request is whole, or no more of it is wanted
	reply          reply
	size           int
	lastSave       chan struct{} // closed when the tape has all that was saved so far; nil before the first
	stopped, ended bool
}

// wholeRequest is a request, decompressed, with its cue.
type wholeRequest struct {
	body []byte
	cue  cue
}

func newTake(r *Recorder, method string, req *http.Request) *take {
	t := &take{
		recorder: r, start: time.Now(), method: method, path: req.URL.Path, secrets: secretsOf(req),
		requestEncoding: req.Header.Get("Content-Encoding"), requestLength: req.ContentLength,
	}
	if req.ContentLength > 0 && req.ContentLength <= maxBody {
		t.request = make([]byte, 0, req.ContentLength)
	}
	return t
}

// sent takes more of the request. Once that is whole, it is read while the server works.
func (t *take) sent(data []byte, last bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.readRequest != nil || len(t.request) > maxBody {
		return
	}
	t.request = append(t.request, data...)
	if last || int64(len(t.request)) == t.requestLength {
		read := t.closeRequest(true)
		go t.recorder.attempt(t.path, func() error {
			_, err := read()
			return err
		})
	}
}

func (t *take) closeRequest(isWhole bool) func() (wholeRequest, error) {
	body := t.request
	t.request, t.readRequest = nil, sync.OnceValues(func() (wholeRequest, error) {
		if len(body) > maxBody {
			return wholeRequest{}, errTooLarge
		}
		if !isWhole {
			return wholeRequest{body, cue{place: routeOf(t.method, t.path), Partial: true}}, nil
		}
		return decodeRequest(t.method, t.path, t.requestEncoding, body)
	})
	return t.readRequest
}

// decodeRequest reads a request that may be compressed.
func decodeRequest(method, path, encoding string, body []byte) (wholeRequest, error) {
	plain, err := decompress(encoding, []chunk{{Bytes: body}})
	body = joined(plain)
	return wholeRequest{body, cueOf(method, path, body)}, err
}

func (t *take) answered(res *http.Response) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reply.Status, t.reply.HeaderAt = res.StatusCode, time.Since(t.start)
	t.reply.Header = res.Header.Clone()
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
	t.reply.Trailer = trailer.Clone()
}

// checkpoint saves what has come so far. On a socket, more may follow.
func (t *take) checkpoint() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.ended {
		t.save()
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

// end stops the reply, and saves it, once.
func (t *take) end(how ending) {
	t.stop(how)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return
	}
	t.ended = true
	if t.lastSave == nil || len(t.reply.Chunks) > 0 || t.reply.Ending == broken {
		t.save()
	}
	t.recorder.forget(t)
}

// save has the chunks so far written, after those that were saved before. The caller holds the lock.
func (t *take) save() {
	if t.readRequest == nil {
		t.closeRequest(false)
	}
	r, tooLarge, read, before, done := t.reply, t.size > maxBody, t.readRequest, t.lastSave, make(chan struct{})
	t.reply.Chunks, t.lastSave = nil, done
	t.recorder.saving.Go(func() {
		defer close(done)
		if before != nil {
			<-before
		}
		t.recorder.attempt(t.path, func() error {
			request, err := read()
			if tooLarge {
				err = errTooLarge
			}
			if err == nil {
				r.Cue = request.cue
				err = r.blank(t.secrets, request.body)
			}
			if err != nil {
				return err
			}
			return t.recorder.add(&r)
		})
	})
}
