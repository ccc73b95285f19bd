package tape

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/replica"
	"github.com/stagebar/stagebar/internal/mock"
	"github.com/stagebar/stagebar/internal/testkit"
)

func sourceAt(t *testing.T, dir string) *replica.Source {
	source, err := replica.Find(t.Context(), dir)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = source.Close() })
	return source
}

func twoClones(t *testing.T) (root string) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)
	return testkit.Write(t, root, "shop/.git/HEAD", "", "shop/scripts/f", "", "clone/.git/HEAD", "", "clone/scripts/f", "")
}

func TestATapePlaysInAnyClone(t *testing.T) {
	root := twoClones(t)
	var got string
	agent := func(base string) { got = streamedIn(post(t, base, "{}")) }
	t.Chdir(root + "/shop/scripts")
	path := record(t, streaming(inPieces(`{"p":"`+root+`/shop/src/a.js","q":"`+root+`/shop2"}`)...), agent)
	for _, dir := range []string{"shop/scripts", "clone/scripts", "clone"} {
		t.Chdir(filepath.Join(root, dir))
		player, err := PlayIn(sourceAt(t, "."), path, 0)
		testkit.Must(t, err)
		for _, top := range []string{"/one", "/two"} {
			player.MoveTo(top)
			_, err = through(t, player, "http://model.invalid", agent)
			testkit.Must(t, err)
			testkit.Equal(t, got, `{"p":"`+top+`/src/a.js","q":"`+root+`/shop2"}`)
		}
	}
}

func TestARecordingInACopyIsKeptFromTheOriginal(t *testing.T) {
	root := twoClones(t)
	source, path := sourceAt(t, root+"/shop"), filepath.Join(root, "tape")
	copied, err := source.Copy(t.Context())
	testkit.Must(t, err)
	model := httptest.NewServer(streaming(inPieces("diff " + source.Top + "/a " + copied.Top + "/b")...))
	defer model.Close()
	var got string
	agent := func(base string) { got = streamedIn(post(t, base, "{}")) }
	recording, err := RecordIn(source, copied, path)
	testkit.Must(t, err)
	_, err = through(t, recording, model.URL, agent)
	testkit.Must(t, err)
	testkit.Equal(t, got, "diff "+copied.Top+"/a "+copied.Top+"/b")

	player, err := PlayIn(sourceAt(t, root+"/clone"), path, 0)
	testkit.Must(t, err)
	player.MoveTo("/new")
	_, err = through(t, player, "http://model.invalid", agent)
	testkit.Must(t, err)
	testkit.Equal(t, got, "diff /new/a /new/b")
}

// movedLive returns a body as an agent in /new gets it, when the server's bytes come one at a time.
func movedLive(t *testing.T, contentType, body string) []byte {
	server := roundTripFunc(func(req *http.Request) (*http.Response, error) {
		res := newResponse(req, http.StatusOK, http.Header{"Content-Type": {contentType}})
		res.Body = io.NopCloser(iotest.OneByteReader(strings.NewReader(body)))
		return res, nil
	})
	req := httptest.NewRequest(http.MethodPost, "/", nil)
	res, err := moveLive(movesTo("/new", []string{"/src/app"}), server).RoundTrip(req)
	testkit.Must(t, err)
	defer res.Body.Close()
	moved, err := io.ReadAll(res.Body)
	testkit.Must(t, err)
	return moved
}

func TestPathsAreMovedInEachShapeOfReply(t *testing.T) {
	const sse = "text/event-stream"
	call := func(index int, text string) string {
		return fmt.Sprintf(`data: {"delta":{"tool_calls":[{"index":%d,"arguments":%q}]}}`+"\n\n", index, text)
	}
	for _, c := range [][3]string{
		{"application/json", "{\n\"args\": {\n\"p\": \"/src/app/a\"}}", "{\n\"args\": {\n\"p\": \"/new/a\"}}"},
		{sse, call(0, "/sr") + call(1, "/src/app") + call(0, "c/app") + call(1, "le"),
			call(0, "/new") + call(1, "/src/app") + call(0, "") + call(1, "le")},
		{sse, call(0, "web") + call(0, "/src/app/a"), call(0, "web") + call(0, "/src/app/a")},
		// The server has signed what the model thought.
		{sse, `data: {"delta":{"thinking":"/src/app"}}`, `data: {"delta":{"thinking":"/src/app"}}`},
	} {
		testkit.Equal(t, string(movedLive(t, c[0], c[1])), c[2])
	}
}

func TestBedrocksEventsStayWholeWhenAPathIsMoved(t *testing.T) {
	for _, event := range []func(string) string{
		func(piece string) string { return mock.AWSChunk(`{"delta":{"partial_json":"` + piece + `"}}`) },
		func(piece string) string { return mock.AWSEvent("d", `{"delta":{"toolUse":{"input":"`+piece+`"}}}`) },
	} {
		moved := movedLive(t, "application/vnd.amazon.eventstream", event("cd /src")+event("/app/lib"))
		testkit.Equal(t, string(moved), event("cd /new")+event("/lib"))
	}
}

// FuzzRewrite checks that a body with nothing to move passes unchanged, and that no edit breaks JSON.
func FuzzRewrite(f *testing.F) {
	f.Add([]byte(strings.Join(inPieces("cd /src/app"), "")))
	f.Add([]byte(withResults(`{"session_id":1}`)))
	f.Add([]byte(`{"input":{"a":"\/src\/app`))
	f.Add(encodeEvent(nil, []byte(`{"bytes":"e30="}`)))
	paths := movesTo("/new", []string{"/src/app"})
	f.Fuzz(func(t *testing.T, body []byte) {
		chunks := []chunk{newChunk(0, body)}
		moved := joined(rewritten(chunks, moving(paths)))
		if !bytes.Contains(moved, []byte("/new")) && !bytes.Equal(moved, body) || isJSON(body) && !isJSON(moved) {
			t.Errorf("%q became %q", body, moved)
		}
		events, _ := splitEvents(chunks)
		events.rewritten(moving(paths))
		ids := ledger{origins: map[string]origin{}}
		ids.hear(1, newResults("/v1/responses", body))
		newIDs{}.learn(ids.usedIn(&reply{Chunks: chunks}), string(body))
	})
}
