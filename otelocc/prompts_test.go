package otelocc_test

import (
	"bytes"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/klauspost/compress/zstd"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

func TestPromptsAreWeighedInEveryFormat(t *testing.T) {
	inEveryFormat(t, func(t *testing.T, s *scripted) {
		c := s.say(t.Context(), task("main"), use{"a", "read", strings.Repeat("r", 5000)})
		c = s.say(t.Context(), c, use{"b", "bash", "done"})
		c.system += "It is noon."
		c = s.say(t.Context(), c, use{"c", "bash", "done"})
		c.tools = c.tools[1:]
		s.say(t.Context(), c)

		calls := s.calls().Where("kind", "model")
		testkit.Equal(t, calls.Column("prompt_break"), []string{"", "", "system", "tools"})
		calls[1].Want(t, "reused_bytes", calls[0]["prompt_bytes"])
		if share := calls[1].Number(t, "prompt_bytes") / calls[1].Number(t, "bytes_out"); share < 0.95 || share > 1 {
			t.Errorf("the prompt is %v of the request", share)
		}
		parts := s.Table("prompt.csv")
		size := parts.Where("part", "tool_result").Where("name", "read").Only(t).Number(t, "bytes")
		if size < 5000 || size > 5100 {
			t.Errorf("a result of 5,000 bytes weighs %v", size)
		}
		testkit.Equal(t, len(parts.Where("part", "tools")), 3)
	})
}

func TestACompressedRequestIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, bash := newScripted(t, responsesFormat), use{"a", "bash", "done"}
		c := s.say(t.Context(), task("main"), bash)
		packer, err := zstd.NewWriter(nil)
		testkit.Must(t, err)
		packed := packer.EncodeAll([]byte(s.format.requestOf(c)), nil)
		s.exchange(t.Context(), string(packed), s.format.replyOf(1), "Content-Encoding", "zstd")
		testkit.Equal(t, s.tools(), []string{"bash 0s"})
		calls := s.calls().Where("kind", "model")
		calls[1].Want(t, "reused_bytes", calls[0]["prompt_bytes"])
	})
}

func TestARequestPastTheLimitFlowsInBoundedMemory(t *testing.T) {
	const size = 50 << 20
	body := []byte(`{"messages":[{"role":"user","content":"` + strings.Repeat("a", size) + `"}],"model":"m"}`)
	for name, c := range map[string]struct {
		source  io.Reader
		allowed uint64
	}{
		"with a length":    {bytes.NewReader(body), 4 << 20},
		"without a length": {io.MultiReader(bytes.NewReader(body)), 3 * modelapi.MaxRequest},
	} {
		t.Run(name, func(t *testing.T) {
			r := onSocket(t, func(_ http.ResponseWriter, r *http.Request) {
				n, _ := io.Copy(io.Discard, r.Body)
				testkit.Equal(t, int(n), len(body))
			})
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			res, err := r.client.Post(r.url+chatPath, "application/json", c.source)
			testkit.Must(t, err)
			_ = res.Body.Close()
			runtime.ReadMemStats(&after)
			if used := after.TotalAlloc - before.TotalAlloc; used > c.allowed {
				t.Errorf("it allocated %d bytes", used)
			}
			r.calls().Only(t).Want(t, "model", "m", "prompt_bytes", "")
		})
	}
}

func TestARequestThatIsSentAgainIsReadOnce(t *testing.T) {
	request := chatFormat.requestOf(task("main"))
	r := newRig(t, roundTripper(func(req *http.Request) (*http.Response, error) {
		_, _ = io.CopyN(io.Discard, req.Body, 100)
		again, _ := req.GetBody()
		sent, _ := io.ReadAll(again)
		_, _ = io.Copy(io.Discard, req.Body)
		testkit.Equal(t, string(sent), request)
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	}), "http://stub")
	r.fetch(t.Context(), chatPath, request)
	call := r.calls().Only(t)
	testkit.Equal(t, int(call.Number(t, "bytes_out")), len(request))
	if call["prompt_bytes"] == "" {
		t.Errorf("the prompt was not weighed: %v", call)
	}
}
