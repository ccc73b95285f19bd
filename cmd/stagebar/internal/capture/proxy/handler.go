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
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stagebar/stagebar/internal/instrument/errtype"
)

// Handler relays every request to upstream through transport, and each chunk of the
// reply at once. If upstream cannot be reached, the client gets a 502 that says why.
// If upstream hangs up, so does the handler.
func Handler(upstream *url.URL, transport http.RoundTripper) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect || r.URL.IsAbs() {
			http.Error(w, "this is no forward proxy: it serves "+upstream.Host+" alone", http.StatusForbidden)
			return
		}
		(&exchange{upstream: upstream}).relay(w, r, transport)
	})
}

// silent takes ReverseProxy's lines. They can quote a URL, and the terminal is the command's.
var silent = log.New(io.Discard, "", 0)

// exchange is one request on its way through.
type exchange struct {
	upstream *url.URL
	// keepsHost says that the client wrote the request for the upstream itself, and may have signed it.
	keepsHost bool
	// unreached, if set, is called when no connection could be made. The client, which believes
	// that it has one, then gets a hang-up in place of a 502.
	unreached func()

	upload    *upload
	reply     *reply
	connected atomic.Bool
}

func (x *exchange) relay(w http.ResponseWriter, r *http.Request, transport http.RoundTripper) {
	x.reply = newReply(w, r)
	x.upload = newUpload(r, x.reply)
	defer x.upload.stop() // An abort is a panic.
	relay := httputil.ReverseProxy{
		Transport: transport, Rewrite: x.rewrite, ErrorHandler: x.fail,
		FlushInterval: -1, BufferPool: &buffers, ErrorLog: silent,
	}
	relay.ServeHTTP(x.reply, r)
	x.upload.finish()
}

func (x *exchange) rewrite(r *httputil.ProxyRequest) {
	r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host = x.upstream.Scheme, x.upstream.Host, ""
	if x.keepsHost {
		r.Out.Host = r.In.Host
		if said := r.In.Header["Connection"]; len(said) == 1 && strings.EqualFold(said[0], "keep-alive") {
			r.Out.Header["Connection"] = said
		}
	}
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
	if x.unreached != nil && !x.connected.Load() {
		x.unreached()
		panic(http.ErrAbortHandler)
	}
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
