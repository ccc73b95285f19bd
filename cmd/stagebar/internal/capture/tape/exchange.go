package tape

import (
	"net/http"
	"sync"
	"time"
)

// exchange is a request and its reply, while they are recorded.
// On the agent's path, bytes are only copied. All other work is done on other goroutines, or it
// would count as the agent's time.
type exchange struct {
	recording       *Recording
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

// wholeRequest is a request, decompressed, with its fingerprint and its new results.
type wholeRequest struct {
	body        []byte
	fingerprint fingerprint
	results     []liveResult
}

func newExchange(r *Recording, method string, req *http.Request) *exchange {
	e := &exchange{
		recording: r, start: time.Now(), method: method, path: req.URL.Path, secrets: secretsOf(req),
		requestEncoding: req.Header.Get("Content-Encoding"), requestLength: req.ContentLength,
	}
	if req.ContentLength > 0 && req.ContentLength <= maxBody {
		e.request = make([]byte, 0, req.ContentLength)
	}
	return e
}

// sent takes more of the request. Once that is whole, it is read while the server works.
func (e *exchange) sent(data []byte, last bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.readRequest != nil || len(e.request) > maxBody {
		return
	}
	e.request = append(e.request, data...)
	if last || int64(len(e.request)) == e.requestLength {
		read := e.closeRequest(true)
		go e.recording.attempt(e.path, func() error {
			_, err := read()
			return err
		})
	}
}

func (e *exchange) closeRequest(isWhole bool) func() (wholeRequest, error) {
	body, number := e.request, e.reply.Number
	e.request, e.readRequest = nil, sync.OnceValues(func() (wholeRequest, error) {
		if len(body) > maxBody {
			return wholeRequest{}, errTooLarge
		}
		if !isWhole {
			return wholeRequest{body: body, fingerprint: fingerprint{position: routeOf(e.method, e.path), Partial: true}}, nil
		}
		plain, err := decodeRequest(e.requestEncoding, body)
		request := readRequest(e.method, e.path, plain)
		e.recording.ids.hear(number, request.results)
		return request, err
	})
	return e.readRequest
}

// decodeRequest reads a request that may be compressed.
func decodeRequest(encoding string, body []byte) ([]byte, error) {
	plain, err := decompress(encoding, []chunk{{Bytes: body}})
	return joined(plain), err
}

func readRequest(method, path string, body []byte) wholeRequest {
	return wholeRequest{body, fingerprintOf(method, path, body), newResults(path, body)}
}

func (e *exchange) answered(res *http.Response) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.reply.Status, e.reply.HeaderAt = res.StatusCode, time.Since(e.start)
	e.reply.Header = res.Header.Clone()
}

// received takes a chunk of a body, or a message of the given kind.
func (e *exchange) received(data []byte, kind messageKind) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.size += len(data)
	if !e.ended && e.size <= maxBody {
		c := newChunk(time.Since(e.start), data)
		c.Kind = kind
		e.reply.Chunks = append(e.reply.Chunks, c)
	}
}

func (e *exchange) trailed(trailer http.Header) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.reply.Trailer = trailer.Clone()
}

// checkpoint saves what has come so far. On a socket, more may follow.
func (e *exchange) checkpoint() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.ended {
		e.save()
	}
}

// stop notes how and when the reply ended. Only the first call does anything.
func (e *exchange) stop(how ending) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.stopped {
		e.stopped, e.reply.Ending, e.reply.EndAt = true, how, time.Since(e.start)
	}
}

// end stops the reply, and saves it, once.
func (e *exchange) end(how ending) {
	e.stop(how)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ended {
		return
	}
	e.ended = true
	if e.lastSave == nil || len(e.reply.Chunks) > 0 || e.reply.Ending == broken {
		e.save()
	}
	e.recording.forget(e)
}

// save has the chunks so far written, after those that were saved before. The caller holds the lock.
func (e *exchange) save() {
	if e.readRequest == nil {
		e.closeRequest(false)
	}
	r, tooLarge, read, before, done := e.reply, e.size > maxBody, e.readRequest, e.lastSave, make(chan struct{})
	e.reply.Chunks, e.lastSave = nil, done
	e.recording.saving.Go(func() {
		defer close(done)
		if before != nil {
			<-before
		}
		e.recording.attempt(e.path, func() error {
			request, err := read()
			if tooLarge {
				err = errTooLarge
			}
			if err == nil {
				r.Fingerprint = request.fingerprint
				err = r.scrub(e.secrets, request.body)
			}
			if err != nil {
				return err
			}
			for _, live := range request.results {
				r.Results = append(r.Results, live.result)
			}
			r.Uses = e.recording.ids.usedIn(&r)
			return e.recording.add(&r, e.start)
		})
	})
}
