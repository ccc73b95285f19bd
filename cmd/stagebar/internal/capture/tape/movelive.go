package tape

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/gobwas/ws"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/rewrite"
	"github.com/stagebar/stagebar/internal/wire/modelapi/framing"
)

// moveLive returns next, with the paths in its replies moved. It stands between the agent and the
// recording, so the tape has the server's own words and times.
func moveLive(paths rewrite.Paths, next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		req = req.Clone(req.Context())
		req.Header.Set("Accept-Encoding", "identity")
		res, err := next.RoundTrip(req)
		if err != nil || res.Body == http.NoBody || req.Method == http.MethodHead {
			return res, err
		}
		m := &movedBody{ReadCloser: res.Body, from: res.Body, paths: paths, sent: map[string]string{}}
		m.held.Header = res.Header.Clone()
		if conn, writable := res.Body.(io.Writer); writable && isWebSocket(res.Header) {
			m.socket = &frames{deliver: m.takeMessage}
			res.Body = movedSocket{m, conn}
			return res, nil
		}
		if encoding := res.Header.Get("Content-Encoding"); !framing.IsPlain(encoding) {
			if m.from, err = framing.Decode(res.Body, encoding); err != nil {
				return nil, errors.Join(err, res.Body.Close())
			}
		}
		res.Header.Del("Content-Encoding")
		res.Header.Del("Content-Length")
		res.Body, res.ContentLength = m, -1
		return res, nil
	})
}

// movedBody holds a reply's bytes back only while an event is half there, or a text ends in what may become a path.
type movedBody struct {
	io.ReadCloser
	from   io.Reader // the same, decompressed
	paths  rewrite.Paths
	socket *frames // nil for HTTP
	held   reply
	sent   map[string]string // the end of each stream of text so far
	ready  bytes.Buffer
	err    error
}

func (m *movedBody) Read(p []byte) (int, error) {
	for m.ready.Len() == 0 && m.err == nil && len(p) > 0 {
		var n int
		n, m.err = m.from.Read(p)
		if m.socket != nil {
			if err := m.socket.feed(p[:n]); err != nil {
				m.err = err
			}
		} else if n > 0 {
			m.held.Chunks = append(m.held.Chunks, newChunk(0, p[:n]))
		}
		if m.err != nil || m.socket == nil && m.endsAnEvent() && !m.mayEndInPath() {
			m.release()
		}
	}
	if m.ready.Len() == 0 {
		return 0, m.err
	}
	return m.ready.Read(p)
}

func (m *movedBody) takeMessage(kind messageKind, data []byte) {
	if kind != textMessage {
		if kind == closeMessage {
			m.release()
		}
		m.sendFrame(kind, data)
		return
	}
	m.held.Chunks = append(m.held.Chunks, newChunk(0, data))
	if endsReply(data) || !m.mayEndInPath() {
		m.release()
	}
}

// sendFrame leaves a message uncompressed, which either side may do whatever was agreed.
func (m *movedBody) sendFrame(kind messageKind, data []byte) {
	_ = ws.WriteFrame(&m.ready, ws.NewFrame(opCodes[kind], true, data)) // It writes to memory.
}

func (m *movedBody) endsAnEvent() bool {
	if isEventStream(m.held.Header) {
		_, rest := splitEvents(m.held.Chunks)
		return rest == nil
	}
	if len(m.held.Chunks) == 0 || strings.HasPrefix(m.held.Header.Get("Content-Type"), "application/json") {
		return false // It is one document.
	}
	return bytes.HasSuffix(m.held.Chunks[len(m.held.Chunks)-1].data(), []byte("\n"))
}

// A text has ended once this many bytes of others have followed it.
const longestGap = 16 << 10

func (m *movedBody) mayEndInPath() bool {
	passages, end := m.held.passages(), 0
	for _, p := range passages {
		end = max(end, p.end())
	}
	return slices.ContainsFunc(passages, func(p *passage) bool {
		return p.stream != "" && end-p.end() < longestGap && m.paths.MayEndInPath(string(p.text))
	})
}

// find takes a passage with the end of what was sent of it already, which tells src/app from /app.
func (m *movedBody) find(p *passage) (edits []rewrite.Edit) {
	sent := m.sent[p.stream]
	text := sent + string(p.text)
	if p.stream != "" {
		m.sent[p.stream] = text[max(len(text)-rewrite.LookAround, 0):]
	}
	for _, e := range m.paths.Find(text) {
		if e.Start >= len(sent) {
			edits = append(edits, rewrite.Edit{Start: e.Start - len(sent), End: e.End - len(sent), With: e.With})
		}
	}
	return edits
}

func (m *movedBody) release() {
	for _, c := range m.held.rewritten(m.find).Chunks {
		if m.socket != nil {
			m.sendFrame(textMessage, c.data())
		} else {
			m.ready.Write(c.data())
		}
	}
	m.held.Chunks = nil
}

// movedSocket passes the agent's side of a WebSocket on as it is.
type movedSocket struct {
	*movedBody
	io.Writer
}

// CloseWrite passes on that the agent has hung up.
func (s movedSocket) CloseWrite() error {
	if conn, ok := s.Writer.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}
