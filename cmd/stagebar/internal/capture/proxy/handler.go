package proxy

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/stagebar/stagebar/internal/instrument/errtype"
)

// Handler relays every request to upstream through transport, and each chunk of the
// reply at once. If upstream cannot be reached, the client gets a 502 that says why.
// If upstream hangs up, so does the handler.
func Handler(upstream *url.URL, transport http.RoundTripper) http.Handler {
	// ReverseProxy's lines can quote a URL, and the terminal is the command's.
	silent := log.New(io.Discard, "", 0)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect || r.URL.IsAbs() {
			http.Error(w, "this is no forward proxy: it serves "+upstream.Host+" alone", http.StatusForbidden)
			return
		}
		x := &exchange{upstream: upstream, reply: newReply(w, r)}
		x.upload = newUpload(r, x.reply)
		defer x.upload.stop() // An abort is a panic.

		relay := httputil.ReverseProxy{
			Transport: transport, Rewrite: x.rewrite, ErrorHandler: x.fail,
			FlushInterval: -1, BufferPool: &buffers, ErrorLog: silent,
		}
		relay.ServeHTTP(x.reply, r)
		x.upload.finish()
	})
}

// exchange is one request on its way through.
type exchange struct {
	upstream  *url.URL
	upload    *upload
	reply     *reply
	connected atomic.Bool
}

func (x *exchange) rewrite(r *httputil.ProxyRequest) {
	r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host = x.upstream.Scheme, x.upstream.Host, ""

	// ReverseProxy has taken these out.
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := r.In.Header[name]; ok {
			r.Out.Header[name] = values
		}
	}
	if len(r.In.Trailer) > 0 {
		r.Out.ContentLength = -1 // HTTP/1 has no place for trailers after a body with a length.
	}
	if r.Out.ContentLength != 0 {
		r.Out.Body, r.Out.Trailer = x.upload, x.upload.trailer
	}
	r.Out = r.Out.WithContext(httptrace.WithClientTrace(r.Out.Context(), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { x.connected.Store(true) },
	}))
}

// fail answers a request that got no reply. A transport that makes no connections asks
// for a hang-up with ErrAbortHandler.
func (x *exchange) fail(w http.ResponseWriter, _ *http.Request, err error) {
	if x.connected.Load() || errors.Is(err, http.ErrAbortHandler) {
		panic(http.ErrAbortHandler) // The client sees the broken connection that we saw.
	}
	text := fmt.Sprintf("stagebar cannot reach %s: %s\n", x.upstream.Host, errtype.Of(err))
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.WriteHeader(http.StatusBadGateway)
	fmt.Fprint(w, text)
}

// bufferSize is that of io.Copy.
const bufferSize = 32 << 10

// bufferPool saves ReverseProxy from making a buffer for each reply.
type bufferPool struct{ pool sync.Pool }

var buffers = bufferPool{sync.Pool{New: func() any { return new([bufferSize]byte) }}}

func (p *bufferPool) Get() []byte  { return p.pool.Get().(*[bufferSize]byte)[:] }
func (p *bufferPool) Put(b []byte) { p.pool.Put((*[bufferSize]byte)(b)) }
