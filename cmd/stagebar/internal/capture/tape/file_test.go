package tape

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

// Users keep their tapes, so this one is never made again.
const format1 = "testdata/format1.tape"

func TestATapeOfFormat1Plays(t *testing.T) {
	mustReplay(t, format1, func(base string) {
		testkit.Equal(t, post(t, base+"/v1/messages", chat("m", "beta")), "200 2")
		testkit.Equal(t, post(t, base+"/v1/messages", chat("m", "alpha")), "200 1")
		socketAgent(t, base, 2)
	})
}

func TestAKilledRecordingKeepsItsWholeReplies(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tape")
	recorder, err := Record(path)
	testkit.Must(t, err)
	defer recorder.Close()
	recorder.BeginPass(true)
	for range 3 {
		timeChunks(t, recorder.Transport(slowModel("ab", nil)))
	}
	text := testkit.Read(t, path)
	for cut := strings.IndexByte(text, '\n') + 1; cut <= len(text); cut++ {
		_, replies, err := read(strings.NewReader(text[:cut]))
		testkit.Must(t, err)
		testkit.Equal(t, len(replies), strings.Count(text[:cut], "\n")-1)
	}
}

func TestADamagedTapeIsRefused(t *testing.T) {
	text := testkit.Read(t, format1)
	lastLine := strings.LastIndexByte(strings.TrimSpace(text), '\n') + 1
	for damaged, want := range map[string]string{
		"":                  "no tape",
		"# notes\n":         "no tape",
		text[:30]:           "damaged at line 1",
		text[:len(text)-20]: "damaged at line",
		text[:lastLine]:     "lines of replies, and had",
		strings.Replace(text, `"text":"1"`, `"text":"7"`, 1): "damaged at line 2",
		strings.Replace(text, magic+"1", magic+"2", 1):       "has format 2",
	} {
		_, _, err := read(strings.NewReader(damaged))
		testkit.Has(t, fmt.Sprint(err), want)
	}
	_, _, err := read(strings.NewReader(strings.ReplaceAll(text, "\n", "\r\n"))) // as git may check it out
	testkit.Must(t, err)
}

func TestRecordingSparesOtherFiles(t *testing.T) {
	old := testkit.Read(t, format1)
	dir := testkit.Write(t, t.TempDir(), "notes", "mine", "tape", old)
	_, err := Record(filepath.Join(dir, "notes"))
	testkit.Has(t, err.Error(), "is no tape")
	testkit.Equal(t, testkit.Read(t, dir, "notes"), "mine")

	path := filepath.Join(dir, "tape")
	for calls := range 2 {
		recorder, err := Record(path)
		testkit.Must(t, err)
		recorder.BeginPass(true)
		for range calls {
			timeChunks(t, recorder.Transport(slowModel("a", nil)))
		}
		testkit.Must(t, recorder.Close())
		testkit.Equal(t, testkit.Read(t, path) == old, calls == 0)
	}
	mustReplay(t, path, func(base string) { testkit.Equal(t, post(t, base+"/v1/messages", "{}"), "200 a") })
	info, err := os.Stat(path)
	testkit.Must(t, err)
	testkit.Equal(t, info.Mode().Perm() == 0o600 || runtime.GOOS == "windows", true)
}

func TestATapeThatNamesItsFolderPlaysOnlyThere(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	agent := func(base string) { post(t, base, "{}") }
	naming, silent := record(t, streaming(here), agent), record(t, streaming("src/a.js"), agent)
	mustReplay(t, naming, agent)
	t.Chdir(t.TempDir())
	mustReplay(t, silent, agent)
	_, err := Play(naming, 1)
	testkit.Has(t, fmt.Sprint(err), "its replies name "+here)
}

func TestAFolderIsFoundHoweverAReplySpellsIt(t *testing.T) {
	wrapped := func(event string) string {
		return "\x00{\x01" + `{"bytes":"` + base64.StdEncoding.EncodeToString([]byte(event)) + `"}`
	}
	for _, c := range []struct {
		folder, body string
		want         bool
	}{
		{"/src/app", `data: {"type":"d","part":"{\"p\":\"/sr"}` + "\n\n" + `data: {"type":"d","part":"c/app/a.js"}`, true},
		{"/src/app", wrapped(`{"part":"cd /src/"}`) + wrapped(`{"part":"app && ls"}`), true},
		{"/src/app", `{"part":"\\/src\\/app"}`, true},
		{"/src/café", `{"part":"/src/caf\\u00E9/a"}`, true},
		{"/my src", `{"part":"cd /my\\\\ src"}`, true},
		{`C:\src\app`, `{"part":"C:\\\\src\\\\app\\\\a.js"}`, true},
		{"/app", `{"part":"/application /app-2"}`, false},
	} {
		testkit.Equal(t, mentions(&reply{Chunks: []chunk{newChunk(0, []byte(c.body))}}, folderPattern(c.folder)), c.want)
	}
}

// FuzzTape gives the same bytes to each reader: as a tape, a request, a reply and a socket.
func FuzzTape(f *testing.F) {
	f.Add([]byte(testkit.Read(f, format1)), 9)
	f.Add([]byte(chat("m", "a", "b", "c")), 3)
	f.Add([]byte("data: {\"response\":{\"tools\":[1],\"output\":[{\"role\":\"user\",\"content\":\"a\"}]}}\n\n"), 20)
	f.Add([]byte("\xc1\x07\xf2\x48\xcd\xc9\xc9\x07\x00\x89\x00"), 1)
	pattern := folderPattern("/src")
	f.Fuzz(func(t *testing.T, data []byte, cut int) {
		_, _, _ = read(bytes.NewReader(data))
		cueOf("POST", "/", data)
		cut = min(max(cut, 0), len(data))
		chunks := []chunk{newChunk(0, data[:cut]), newChunk(1, data[cut:])}
		mentions(&reply{Chunks: chunks}, pattern)
		testkit.Equal(t, joined(blank(chunks, nil)), joined(blank([]chunk{newChunk(0, data)}, nil)))

		var messages [2][]string
		for i, pieces := range [][][]byte{{data}, {data[:cut], data[cut:]}} {
			socket := frames{deliver: func(kind messageKind, message []byte) {
				messages[i] = append(messages[i], string(kind)+string(message))
			}}
			for _, piece := range pieces {
				if socket.feed(piece) != nil {
					break
				}
			}
		}
		testkit.Equal(t, messages[0], messages[1])
	})
}
