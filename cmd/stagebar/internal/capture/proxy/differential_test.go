package proxy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"reflect"
	"strconv"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

// ending is how a scripted exchange ends.
type ending int

const (
	normal ending = iota
	earlyReply
	abortBeforeHeaders
	abortInBody
	clientLeaves
	endings
)

// script is one exchange. It travels in a header, so the server knows its part.
type script struct {
	Ending                       ending
	Status                       int
	RequestSize, ReplySize       int
	RequestLength, ReplyLength   bool
	RequestTrailer, ReplyTrailer bool
	Expect, Hints, Typed         bool
}

func randomScript(r *rand.Rand, http2 bool) script {
	flip := func() bool { return r.IntN(2) == 0 }
	sizes := []int{1, 700, 20_000, 300_000, 750_000}
	s := script{
		Ending: ending(r.IntN(int(endings))), Status: []int{200, 401, 529}[r.IntN(3)],
		RequestSize: sizes[r.IntN(len(sizes))], ReplySize: sizes[r.IntN(len(sizes)-1)],
		RequestLength: flip(), ReplyLength: flip(), RequestTrailer: flip(), ReplyTrailer: flip(),
		Expect: flip(), Hints: flip(), Typed: flip(),
	}
	if s.Ending == earlyReply { // A Go server cuts a long reply short if it leaves a request unread.
		s.ReplySize, s.Status = 700, http.StatusUnauthorized
	}
	// Only HTTP/2 has both a length and trailers.
	s.RequestTrailer = s.RequestTrailer && !s.RequestLength
	s.ReplyTrailer = s.ReplyTrailer && (http2 || !s.ReplyLength)
	// A Go server of HTTP/2 hides Expect from its handler, so the proxy answers that itself.
	s.Expect = s.Expect && !http2
	return s
}

func payload(size int) []byte { return bytes.Repeat([]byte("<html>0123456789"), size/16+1)[:size] }

// view is what one end saw of an exchange.
type view struct {
	Line            string
	Interim         []string
	Header, Trailer http.Header
	Size            int
	Sum             uint32
	Broken          bool
}

func (v *view) read(body io.Reader) {
	data, err := io.ReadAll(body)
	v.Size, v.Sum, v.Broken = len(data), crc32.ChecksumIEEE(data), err != nil
}

// act plays the server's part, and sends what it saw.
func act(views chan<- view) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var s script
		_ = json.Unmarshal([]byte(r.Header.Get("Script")), &s)
		v := view{Line: r.Method + " " + r.RequestURI, Header: r.Header}
		defer func() { views <- v }()
		if s.Hints {
			w.Header().Set("Link", "</a>")
			w.WriteHeader(http.StatusEarlyHints)
			w.Header().Del("Link")
		}
		if s.Ending != earlyReply {
			v.read(r.Body)
			v.Trailer = r.Trailer
		}
		if s.Ending == abortBeforeHeaders {
			panic(http.ErrAbortHandler)
		}
		s.writeHeader(w)
		_, _ = w.Write(payload(s.ReplySize))
		w.(http.Flusher).Flush()
		switch s.Ending {
		case abortInBody:
			panic(http.ErrAbortHandler)
		case clientLeaves:
			<-r.Context().Done()
		}
		if s.ReplyTrailer {
			w.Header().Set("Reply-Sum", "7")
		}
	}
}

func (s script) writeHeader(w http.ResponseWriter) {
	header := w.Header()
	header["Date"], header["Content-Type"], header["Set-Cookie"] = nil, nil, []string{"a=1", "b=2"}
	if s.Typed {
		header.Set("Content-Type", "text/event-stream")
	}
	if s.ReplyTrailer {
		header.Set("Trailer", "Reply-Sum")
	}
	if s.ReplyLength && s.Ending <= earlyReply {
		header.Set("Content-Length", strconv.Itoa(s.ReplySize))
	} else if s.ReplyLength {
		header.Set("Content-Length", strconv.Itoa(s.ReplySize+1)) // The last byte never comes.
	}
	w.WriteHeader(s.Status)
}

// ask plays the client's part.
func (s script) ask(t *testing.T, client *http.Client, base string) (v view) {
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
		Got1xxResponse: func(code int, header textproto.MIMEHeader) error {
			v.Interim = append(v.Interim, fmt.Sprint(code, header))
			return nil
		},
	})
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, base+"/v1/a%2Fb/messages?x=1;y",
		bytes.NewReader(payload(s.RequestSize)))
	testkit.Must(t, err)
	encoded, _ := json.Marshal(s)
	req.Header = http.Header{"Script": {string(encoded)}, "X-Forwarded-For": {"a"}, "User-Agent": {""}}
	if !s.RequestLength {
		req.ContentLength = -1
	}
	if s.RequestTrailer {
		req.Trailer = http.Header{"Request-Sum": {"3"}}
	}
	if s.Expect {
		req.Header.Set("Expect", "100-continue")
	}
	res, err := client.Do(req)
	if err != nil {
		v.Broken = true
		return v
	}
	defer res.Body.Close()
	v.Line, v.Header = strconv.Itoa(res.StatusCode), res.Header
	if s.Ending == clientLeaves {
		v.read(io.LimitReader(res.Body, int64(s.ReplySize)))
		return v
	}
	v.read(res.Body)
	v.Trailer = res.Trailer
	return v
}

// versions are the pairs of a client's and a server's version of HTTP.
var versions = []struct{ clientHTTP2, serverHTTP2 bool }{{false, false}, {false, true}, {true, false}, {true, true}}

// way is a client, and the base URL by which it reaches the server.
type way struct {
	client *http.Client
	base   string
}

// compare has both ways make the same exchanges. mend takes out what must differ.
func compare(t *testing.T, direct, proxied way, views <-chan view, calls func() int, next func(*rand.Rand) script,
	mend func(script, *view),
) {
	const exchanges = 60
	r := rand.New(rand.NewPCG(1, 2))
	for range exchanges {
		s := next(r)
		want := [2]view{s.ask(t, direct.client, direct.base), <-views}
		got := [2]view{s.ask(t, proxied.client, proxied.base), <-views}
		if mend(s, &want[0]); !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v\nproxied %+v\ndirect  %+v", s, got, want)
		}
	}
	testkit.Eventually(t, "a span for each attempt", func() bool { return calls() == exchanges })
}

func TestBothEndsSeeTheSameDirectAndProxied(t *testing.T) {
	for _, c := range versions {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			t.Parallel()
			views := make(chan view, 1)
			upstream := serve(t, c.serverHTTP2, act(views))
			proxy := newFront(t, upstream)
			direct := way{&http.Client{Transport: transportTo(t, upstream)}, upstream.URL}
			next := func(r *rand.Rand) script {
				s := randomScript(r, c.serverHTTP2)
				s.Expect = s.Expect && !c.clientHTTP2
				return s
			}
			proxied := way{proxy.client(t, c.clientHTTP2), proxy.URL}
			compare(t, direct, proxied, views, proxy.calls, next, func(s script, v *view) {
				if !c.clientHTTP2 && s.ReplyTrailer {
					v.Header.Del("Content-Length")
				}
			})
		})
	}
}

// Through a gate nothing differs, down to the Host and the version of HTTP.
func TestBothEndsSeeTheSameDirectAndThroughAGate(t *testing.T) {
	for _, c := range versions {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			t.Parallel()
			views := make(chan view, 1)
			upstream := serveTLS(t, c.serverHTTP2, func(w http.ResponseWriter, r *http.Request) {
				r.Header.Set("Came-By", r.Proto+" "+r.Host)
				act(views)(w, r)
			})
			g := newGated(t, upstream)
			direct := way{g.trusting(c.clientHTTP2, upstream.Certificate()), upstream.URL}
			direct.client.Transport.(*http.Transport).Proxy = nil
			next := func(r *rand.Rand) script { return randomScript(r, c.clientHTTP2 && c.serverHTTP2) }
			proxied := way{g.trusting(c.clientHTTP2, g.root), upstream.URL}
			compare(t, direct, proxied, views, g.calls, next, func(script, *view) {})
		})
	}
}
