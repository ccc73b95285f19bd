package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

// line is one HTTP/1 connection to the proxy, which a test writes by hand.
type line struct {
	net.Conn
	t  *testing.T
	in *bufio.Reader
}

func (f front) dial(t *testing.T) line {
	conn, err := net.Dial("tcp", f.Listener.Addr().String())
	testkit.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return line{conn, t, bufio.NewReader(conn)}
}

func (l line) send(head, body string) {
	_, err := fmt.Fprintf(l, "%s\r\nHost: localhost\r\n\r\n%s", head, body)
	testkit.Must(l.t, err)
}

// receive returns the next reply's status and body.
func (l line) receive() string {
	res, err := http.ReadResponse(l.in, nil)
	testkit.Must(l.t, err)
	body, err := io.ReadAll(res.Body)
	testkit.Must(l.t, err)
	return fmt.Sprint(res.StatusCode, " ", string(body))
}

func refuse(w http.ResponseWriter, _ *http.Request) {
	_ = http.NewResponseController(w).EnableFullDuplex()
	w.Header().Set("Connection", "close")
	w.WriteHeader(http.StatusUnauthorized)
	fmt.Fprint(w, "no")
	w.(http.Flusher).Flush()
}

func TestAConnectionOutlivesEarlyReplies(t *testing.T) {
	for _, kind := range []string{"HTTP/1", "HTTP/2", "down"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			upstream := serve(t, kind == "HTTP/2", refuse)
			proxy, want := newFront(t, upstream), "401 no"
			if kind == "down" {
				upstream.Close()
				want = "502 stagebar cannot reach " + upstream.Listener.Addr().String() + ": connection_refused\n"
			}
			const pairs = 15
			conn := proxy.dial(t)
			for i := range pairs {
				for _, size := range []int{20_000 + 52_000*i, 2} {
					conn.send(fmt.Sprint("POST /v1/messages HTTP/1.1\r\nContent-Length: ", size), strings.Repeat("x", size))
					testkit.Equal(t, conn.receive(), want)
				}
			}
			testkit.Eventually(t, "a span for each attempt", func() bool { return proxy.calls() == 2*pairs })
		})
	}
}

func TestAClientThatStopsSendingStillGetsTheWholeReply(t *testing.T) {
	t.Parallel()
	conn := newFront(t, serve(t, false, refuse)).dial(t)
	conn.send("POST / HTTP/1.1\r\nContent-Length: 100000", strings.Repeat("x", 50_000))
	testkit.Equal(t, conn.receive(), "401 no")
	_, err := conn.in.ReadByte() // The rest of the body must not be taken for a request.
	testkit.Equal(t, err, io.EOF)
}

func TestContinueComesOnceEvenIfTheUpstreamIsLate(t *testing.T) {
	t.Parallel()
	asked := make(chan struct{})
	conn := newFront(t, serve(t, false, func(w http.ResponseWriter, r *http.Request) {
		<-asked
		_, _ = io.Copy(w, r.Body)
	})).dial(t)
	conn.send("POST / HTTP/1.1\r\nContent-Length: 2\r\nExpect: 100-continue", "")
	testkit.Equal(t, conn.receive(), "100 ")
	close(asked)
	fmt.Fprint(conn, "hi")
	testkit.Equal(t, conn.receive(), "200 hi")
}

func TestAnUndeclaredRequestTrailerPasses(t *testing.T) {
	conn := newFront(t, serve(t, false, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, r.Trailer)
	})).dial(t)
	conn.send("POST / HTTP/1.1\r\nTransfer-Encoding: chunked", "2\r\nhi\r\n0\r\nSum: 3\r\n\r\n")
	testkit.Equal(t, conn.receive(), "200 map[Sum:[3]]")
}

func TestAnUpgradedConnectionCarriesBytesBothWays(t *testing.T) {
	conn := newFront(t, serve(t, false, func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		said, _ := io.ReadAll(buffered)
		_, _ = conn.Write(said)
	})).dial(t)
	conn.send("GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: echo", "")
	testkit.Equal(t, conn.receive(), "101 ")
	fmt.Fprint(conn, "ping")
	testkit.Must(t, conn.Conn.(*net.TCPConn).CloseWrite())
	echo, err := io.ReadAll(conn.in)
	testkit.Must(t, err)
	testkit.Equal(t, string(echo), "ping")
}

func TestItServesOneUpstreamAlone(t *testing.T) {
	upstream := serve(t, false, refuse)
	conn := newFront(t, upstream).dial(t)
	conn.send("GET "+upstream.URL+"/ HTTP/1.1", "")
	testkit.Has(t, conn.receive(), "403 this is no forward proxy")
}

func TestParse(t *testing.T) {
	route, err := Parse("BASE_URL=https://example.test/v1?a=b")
	testkit.Must(t, err)
	testkit.Equal(t, route.Variable+"="+route.Value("127.0.0.1:1"), "BASE_URL=http://127.0.0.1:1/v1?a=b")
	for _, text := range []string{"", "https://example.test/CANARY", "A B=http://CANARY", "A=ftp://CANARY", "A=CANARY"} {
		_, err := Parse(text)
		testkit.Lacks(t, err.Error(), "CANARY")
	}
}
