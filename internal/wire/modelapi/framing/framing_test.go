package framing_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/gobwas/ws"
	"github.com/klauspost/compress/zstd"

	"github.com/stagebar/stagebar/internal/mock"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/internal/wire/modelapi/framing"
)

const limit = 1 << 10

// A cutter returns the next event of a framer, as text.
type cutter func(p []byte) (event string, rest []byte, err error)

func textCutter() cutter {
	var f framing.Text
	return func(p []byte) (string, []byte, error) {
		event, rest, err := f.Next(p, limit)
		return string(event), rest, err
	}
}

func binaryCutter() cutter {
	var f framing.Binary
	return func(p []byte) (string, []byte, error) {
		frame, rest, err := f.Next(p, limit)
		return string(frame.Header(":event-type")) + string(frame.Payload), rest, err
	}
}

func socketCutter() cutter {
	var s framing.Socket
	return func(p []byte) (string, []byte, error) {
		message, rest, err := s.Next(p, limit)
		return string(message.Data), rest, err
	}
}

// cut returns the events in a body that comes in pieces, and "!" after an error.
func cut(next cutter, body string, step int) (events []string) {
	for piece := range slices.Chunk([]byte(body), step) {
		for len(piece) > 0 {
			event, rest, err := next(piece)
			if err != nil {
				return append(events, "!")
			}
			if event != "" {
				events = append(events, event)
			}
			piece = rest
		}
	}
	return events
}

func frame(op ws.OpCode, last bool, reserved byte, payload string) string {
	f := ws.NewFrame(op, last, []byte(payload))
	f.Header.Rsv = reserved
	return string(ws.MustCompileFrame(ws.MaskFrameWith(f, [4]byte{1, 2, 3, 4})))
}

const compressed = 4

var long = strings.Repeat("a", 300)

var bodies = []struct {
	name   string
	cutter func() cutter
	body   string
	want   []string
}{
	{
		"events", textCutter,
		"\xef\xbb\xbf: hi\nevent: x\ndata: a\ndata: b\n\ndata:c\r\n\r\ndata: d\r\r",
		[]string{"a\n b", "c", "d"},
	},
	{"documents", textCutter, `[{"a":"}"},` + "\n" + `{}]`, []string{`{"a":"}"}`, "{}"}},
	{"a long event", textCutter, "data: " + strings.Repeat("a", limit) + "\n\n", []string{"!"}},
	{"a page", textCutter, "<html>", []string{"!"}},

	{"frames", binaryCutter, mock.AWSEvent("a", "1") + mock.AWSEvent("b", long), []string{"a1", "b" + long}},
	{
		"a long frame", binaryCutter,
		mock.AWSEvent("a", "1") + mock.AWSEvent("b", strings.Repeat("a", limit)),
		[]string{"a1", "!"},
	},
	{"a frame of no length", binaryCutter, strings.Repeat("\x00", 20), []string{"!"}},

	{"a ping between fragments", socketCutter,
		frame(ws.OpText, false, 0, "ab") + frame(ws.OpPing, true, 0, "x") +
			frame(ws.OpContinuation, false, 0, long) + frame(ws.OpContinuation, true, 0, ""),
		[]string{"ab" + long}},
	// The example in RFC 7692, 7.2.3.2: the second message refers to the first.
	{"a shared window", socketCutter,
		frame(ws.OpText, true, compressed, "\xf2\x48\xcd\xc9\xc9\x07\x00") + frame(ws.OpText, true, 0, "plain") +
			frame(ws.OpText, true, compressed, "\xf2\x00\x11\x00\x00"),
		[]string{"Hello", "plain", "Hello"}},
	{
		"a long message", socketCutter,
		frame(ws.OpText, false, 0, strings.Repeat("a", limit)) + frame(ws.OpContinuation, true, 0, "a"),
		[]string{"!"},
	},
	{
		"a bomb", socketCutter,
		frame(ws.OpText, true, compressed, string(encode("raw", strings.Repeat("a", limit+1)))),
		[]string{"!"},
	},
	{"another extension", socketCutter, frame(ws.OpText, true, 1, "a"), []string{"!"}},
}

func TestEventsInPiecesOfAnySize(t *testing.T) {
	for _, c := range bodies {
		t.Run(c.name, func(t *testing.T) {
			for _, step := range []int{1, 2, 3, 7, 13, 100, len(c.body)} {
				testkit.Equal(t, cut(c.cutter(), c.body, step), c.want)
			}
		})
	}
}

func FuzzSplitsDoNotMatter(f *testing.F) {
	for _, c := range bodies {
		f.Add(c.body, uint8(2))
	}
	f.Fuzz(func(t *testing.T, body string, step uint8) {
		for _, newCutter := range []func() cutter{textCutter, binaryCutter, socketCutter} {
			testkit.Equal(t, cut(newCutter(), body, int(step)+1), cut(newCutter(), body, len(body)+1))
		}
	})
}

type encoder interface {
	io.WriteCloser
	Flush() error
}

func newEncoder(name string, w io.Writer) (e encoder) {
	switch name {
	case "gzip":
		e = gzip.NewWriter(w)
	case "deflate":
		e = zlib.NewWriter(w)
	case "raw":
		e, _ = flate.NewWriter(w, flate.DefaultCompression)
	case "br":
		e = brotli.NewWriter(w)
	case "zstd":
		e, _ = zstd.NewWriter(w, zstd.WithEncoderConcurrency(1))
	}
	return e
}

func encode(name, text string) []byte {
	var packed bytes.Buffer
	e := newEncoder(name, &packed)
	_, _ = io.WriteString(e, text)
	_ = e.Close()
	return packed.Bytes()
}

var encodings = map[string]string{"gzip": "GZip", "deflate": "deflate", "raw": "deflate", "br": "br", "zstd": "zstd"}

func TestEachFlushIsDecodedAtOnce(t *testing.T) {
	for name, header := range encodings {
		t.Run(name, func(t *testing.T) {
			var packed, plain bytes.Buffer
			e := newEncoder(name, &packed)
			d := framing.NewDecoder(header, 0, func(p []byte) bool {
				plain.Write(p)
				return true
			})
			defer d.Close()
			for _, text := range []string{"first", long, "last"} {
				_, _ = io.WriteString(e, text)
				testkit.Must(t, e.Flush())
				testkit.Must(t, d.Feed(packed.Next(packed.Len())))
				testkit.Equal(t, string(plain.Next(plain.Len())), text)
			}
		})
	}
}

func TestDecodeAll(t *testing.T) {
	plain, err := framing.DecodeAll(encode("br", string(encode("gzip", long))), "gzip, br", limit)
	testkit.Must(t, err)
	testkit.Equal(t, string(plain), long)
	_, err = framing.DecodeAll(encode("zstd", long), "zstd", len(long)-1)
	testkit.ErrorIs(t, err, framing.ErrTooLarge)
}

func TestABombStopsTheDecoder(t *testing.T) {
	d := framing.NewDecoder("zstd", limit, func([]byte) bool { return true })
	defer d.Close()
	for range 2 {
		testkit.ErrorIs(t, d.Feed(encode("zstd", strings.Repeat("a", 8<<20))), framing.ErrTooLarge)
	}
}

func FuzzDecoders(f *testing.F) {
	for name := range encodings {
		f.Add(encode(name, long))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, header := range encodings {
			want, err := framing.DecodeAll(body, header, limit)
			var got []byte
			d := framing.NewDecoder(header, limit, func(p []byte) bool {
				got = append(got, p...)
				return true
			})
			_ = d.Feed(body)
			d.Close()
			if err == nil {
				testkit.Equal(t, string(got), string(want))
			}
		}
	})
}
