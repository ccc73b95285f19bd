package tape

import (
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/stagebar/stagebar/internal/testkit"
)

func TestEchoesAreScrubbedWhereverTheChunksAreCut(t *testing.T) {
	for _, c := range []struct{ body, want string }{
		{
			"event: a\n" +
				`data: {"type":"a","response":{"id":"r","instructions":"CANARY","tools":[{"name":"CANARY"}],"user":null}}` + "\n\n",
			"event: a\n" +
				`data: {"type":"a","response":{"id":"r","instructions":"","tools":[],"user":null}}` + "\n\n",
		},
		{
			"data: {\"response\":\r\ndata: {\"instructions\":\"CANARY\"}}\r\n\r\n",
			"data: {\"response\":\r\ndata: {\"instructions\":\"\"}}\r\n\r\n",
		},
		{
			`{"object":"response","metadata":{"a":"CANARY"},"text":{"format":{"schema":{"b":"CANARY"}}}}`,
			`{"object":"response","metadata":{},"text":{"format":{"schema":{}}}}`,
		},
		{
			`{"output":[{"role":"user","content":"CANARY"},{"role":"assistant","content":"kept"}]}`,
			`{"output":[{"role":"user","content":""},{"role":"assistant","content":"kept"}]}`,
		},
		{
			`{"type":"response.custom_tool_call_input.done","input":"kept"}`,
			`{"type":"response.custom_tool_call_input.done","input":"kept"}`,
		},
		{
			`{"type":"item.added","item":{"role":"user","content":["CANARY"]}}`,
			`{"type":"item.added","item":{"role":"user","content":[]}}`,
		},
		{`{"detail":[{"msg":"kept","input":{"a":"CANARY"}}]}`, `{"detail":[{"msg":"kept","input":{}}]}`},
		{`data: {"type":"a","response":{"instructions":"cut CANARY`, `data: {"type":"a","response":{"instructions":""`},
		{`wrong key CANARY-key, {"user":"CANARY-key"}`, `wrong key xxxxxxxxxx, {"user":""}`},
	} {
		body, want := c.body, c.want
		for cut := range len(body) {
			chunks := []chunk{newChunk(1, []byte(body[:cut])), newChunk(2, []byte(body[cut:]))}
			testkit.Equal(t, string(joined(scrubber{secrets: []string{"CANARY-key"}}.scrub(chunks))), want)
		}
	}
}

func TestAMadeUpKeyThatIsAWordIsNoSecret(t *testing.T) {
	req := &http.Request{URL: &url.URL{}, Header: http.Header{"Authorization": {"Bearer placeholder"}, "X-Api-Key": {key}}}
	testkit.Equal(t, secretsOf(req), []string{key})
}

type compressor interface {
	io.WriteCloser
	Flush() error
}

var compressors = map[string]func(io.Writer) compressor{
	"gzip":    func(w io.Writer) compressor { return gzip.NewWriter(w) },
	"deflate": func(w io.Writer) compressor { return zlib.NewWriter(w) },
	"br":      func(w io.Writer) compressor { return brotli.NewWriter(w) },
	"zstd":    func(w io.Writer) compressor { out, _ := zstd.NewWriter(w); return out },
}

func TestATapeHoldsNoRequestTextKeyOrCookie(t *testing.T) {
	for encoding, compress := range compressors {
		path := record(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Content-Encoding", encoding)
			w.Header().Set("Set-Cookie", "CANARY")
			w.Header().Set("X-Echo", r.Header.Get("Authorization"))
			w.Header().Set("X-Ratelimit-Remaining-Tokens", "4711")
			out := compress(w)
			fmt.Fprintf(out, `{"instructions":"CANARY","said":"%s CANARY-cookie %s"}`, key, r.URL.Query().Get("key"))
			_ = out.Close()
		}, func(base string) { post(t, base+"/v1/responses?key=CANARY-query", chat("m", "CANARY")) })

		testkit.Lacks(t, testkit.Read(t, path), "CANARY")
		testkit.Has(t, testkit.Read(t, path), "4711")
		mustReplay(t, path, func(base string) {
			testkit.Has(t, post(t, base+"/v1/responses?key=other", chat("m", "hi")), `200 {"instructions":"","said":"xxx`,
				`xxx"}`)
		})
	}
}

func TestDecompressedChunksKeepTheirTimes(t *testing.T) {
	for encoding, compress := range compressors {
		var packed strings.Builder
		var chunks, want []chunk
		out := compress(&packed)
		for i, event := range []string{"first event", "second event", "third event"} {
			fmt.Fprint(out, event)
			testkit.Must(t, out.Flush())
			chunks = append(chunks, newChunk(time.Duration(i), []byte(packed.String())))
			want = append(want, newChunk(time.Duration(i), []byte(event)))
			packed.Reset()
		}
		got, err := decompress(encoding, chunks)
		testkit.Must(t, err)
		testkit.Equal(t, fmt.Sprint(encoding, got), fmt.Sprint(encoding, want))
	}
}

func TestAnErrorKeepsItsMeaningAndNoWordOfThePrompt(t *testing.T) {
	const prompt = "my CANARY password is hunter2, 密码 and the rest is too long\nswordfish"
	request := strings.Replace(chat("m", prompt), "{", `{"max_tokens":21333,`, 1)
	for _, c := range []struct{ answer, want string }{
		{
			`{"error":{"type":"invalid_request_error","message":"prompt is too long: 210000 tokens > 200000 maximum"}}`,
			"",
		},
		{
			`{"error":{"code":"bad_input","message":"bad input: my CANARY password is hunt..."}}`,
			`{"error":{"code":"bad_input","message":"bad input: xx xxxxxx xxxxxxxx is xxxx..."}}`,
		},
		{`{"detail":[{"msg":"near\n\u5bc6\u7801"}]}`, `{"detail":[{"msg":"near\nxxxxxxxxxxxx"}]}`},
		{`{"error":"Incorrect API key: ab12Cd***9xYz"}`, `{"error":"Incorrect API key: xxxxxx***xxxx"}`},
		{
			`{"error":{"reason":"密码","message":"got 'long\\nswordfish'"}}`,
			`{"error":{"reason":"xxxxxx","message":"got 'long\\nxxxxxxxxx'"}}`,
		},
		{`{"error":"max_tokens exceed context limit: 188240 + 21333 > 200000"}`, ""},
		{`cannot parse {"content":"my CANARY`, `cannot parse {"content":"xx xxxxxx`},
	} {
		answer, want := c.answer, c.want
		path := record(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, answer)
		}, func(base string) { testkit.Equal(t, post(t, base, request), "400 "+answer) })
		mustReplay(t, path, func(base string) { testkit.Equal(t, post(t, base, request), "400 "+cmp.Or(want, answer)) })
	}
	agent := func(base string) { post(t, base, chat("m", prompt)) }
	path := record(t, streaming(`data: {"text":"the rest"}`+"\n\n", `data: {"error":{"message":"no CANARY"}}`+"\n\n"),
		agent)
	testkit.Has(t, testkit.Read(t, path), "the rest")
	testkit.Lacks(t, testkit.Read(t, path), "CANARY")
}

func TestAKeyInThePathStaysOffTheTape(t *testing.T) {
	agent := func(base string) { testkit.Has(t, post(t, base+"/gw/CANARYx7Kq2mZ9aB4c/v1/messages", "{}"), "200 ") }
	path := record(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Served-For", "CANARY@example.org")
		w.Header().Set("Location", "/next?sig=CANARY")
		fmt.Fprint(w, r.URL.Path)
	}, agent)
	testkit.Lacks(t, testkit.Read(t, path), "CANARY")
	mustReplay(t, path, agent)
}
