package tape

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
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
	recording, err := Record(path)
	testkit.Must(t, err)
	defer recording.Close()
	recording.BeginPass(true)
	for range 3 {
		timeChunks(t, recording.Transport(slowModel("ab", nil)))
	}
	recording.saving.Wait()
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
		strings.Replace(text, magic+"1", magic+"3", 1):       "has format 3",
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
		recording, err := Record(path)
		testkit.Must(t, err)
		recording.BeginPass(true)
		for range calls {
			timeChunks(t, recording.Transport(slowModel("a", nil)))
		}
		_, err = recording.EndPass(true)
		testkit.Must(t, err)
		if isKept := testkit.Read(t, path) == old; isKept != (calls == 0) {
			t.Errorf("after a recording of %d calls, the old tape is kept: %v", calls, isKept)
		}
	}
	mustReplay(t, path, func(base string) { testkit.Equal(t, post(t, base+"/v1/messages", "{}"), "200 a") })
	info, err := os.Stat(path)
	testkit.Must(t, err)
	if runtime.GOOS != "windows" {
		testkit.Equal(t, info.Mode().Perm(), 0o600)
	}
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
		fingerprintOf("POST", "/", data)
		cut = min(max(cut, 0), len(data))
		chunks := []chunk{newChunk(0, data[:cut]), newChunk(1, data[cut:])}
		mentions(&reply{Chunks: chunks}, pattern)
		b := scrubber{request: data[:cut], refused: cut%2 == 0}
		testkit.Equal(t, joined(b.scrub(chunks)), joined(b.scrub([]chunk{newChunk(0, data)})))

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

func TestAGoodTapeOutlivesARecordingThatFails(t *testing.T) {
	old := testkit.Read(t, format1)
	stopped := httptest.NewServer(nil)
	stopped.Close()
	for name, c := range map[string]struct {
		statuses  []int // none for a server that is down
		succeeded bool
		files     int
	}{
		"no connection":          {nil, true, 1},
		"the key is refused":     {[]int{401, 401}, true, 1},
		"the quota runs out":     {[]int{200, 429}, true, 2},
		"the command is stopped": {[]int{200, 200}, false, 2},
	} {
		t.Run(name, func(t *testing.T) {
			dir, upstream, calls := testkit.Write(t, t.TempDir(), "tape", old), stopped, 0
			if c.statuses != nil {
				upstream = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					w.WriteHeader(c.statuses[calls])
					calls++
				}))
				defer upstream.Close()
			}
			recording, err := Record(filepath.Join(dir, "tape"))
			testkit.Must(t, err)
			note, err := through(t, endingSo{recording, c.succeeded}, upstream.URL, func(base string) {
				post(t, base+"/v1/messages", chat("m", "a"))
				post(t, base+"/v1/messages", chat("m", "b"))
			})
			testkit.Has(t, fmt.Sprint(note, err), "stays as it was")
			testkit.Equal(t, testkit.Read(t, dir, "tape"), old)
			files, _ := os.ReadDir(dir)
			testkit.Equal(t, len(files), c.files)
		})
	}
}

// endingSo is a mode whose command ends well or badly.
type endingSo struct {
	Mode
	succeeded bool
}

func (d endingSo) EndPass(bool) (string, error) { return d.Mode.EndPass(d.succeeded) }

func TestATapeIsWholeWhoeverElseTouchesItsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sub", "tape")
	var recordings [2]*Recording
	for i := range recordings {
		var err error
		recordings[i], err = Record(path)
		testkit.Must(t, err)
		recordings[i].BeginPass(true)
	}
	for range 3 {
		timeChunks(t, recordings[0].Transport(slowModel("first", nil)))
		timeChunks(t, recordings[1].Transport(slowModel("2", nil)))
	}
	testkit.Must(t, os.RemoveAll(filepath.Dir(path))) // as git clean does
	for i, want := range []string{"200 first", "200 2"} {
		_, err := recordings[i].EndPass(true)
		testkit.Must(t, err)
		mustReplay(t, path, func(base string) {
			for range 3 {
				testkit.Equal(t, post(t, base+"/v1/messages", "{}"), want)
			}
		})
	}
}

func TestATapeFromASubfolderTouchesNoOtherTree(t *testing.T) {
	for name, c := range map[string]struct {
		git, replayIn, named string
		refused              bool
	}{
		"a clone":                      {"shop clone", "clone/scripts", "ROOT/shop/src/a.js", true},
		"another subfolder of a clone": {"shop clone", "clone/docs", "ROOT/shop/src/a.js", true},
		"a copy with no repository":    {"", "copy/scripts", "ROOT/shop/src/a.js", true},
		"a worktree within it":         {"shop shop/w", "shop/w/scripts", "ROOT/shop/src/a.js", true},
		"a submodule of each": {
			"shop shop/scripts shop/w shop/w/scripts", "shop/w/scripts", "ROOT/shop/src/a.js", true,
		},
		"by way of the home folder":   {"shop clone", "clone/scripts", "cd ~/shop && make", true},
		"its own tree":                {"shop", "shop/docs", "ROOT/shop/src/a.js", false},
		"a home that is a repository": {". shop clone", "clone/scripts", "ROOT/.cache/x", false},
		"relative paths":              {"shop clone", "clone/scripts", "../src/a.js", false},
	} {
		t.Run(name, func(t *testing.T) {
			root, err := filepath.EvalSymlinks(t.TempDir())
			testkit.Must(t, err)
			t.Setenv("HOME", root)
			testkit.Write(t, root, "shop/scripts/f", "", c.replayIn+"/f", "")
			for repository := range strings.FieldsSeq(c.git) {
				testkit.Write(t, root, repository+"/.git/HEAD", "")
			}
			t.Chdir(filepath.Join(root, "shop", "scripts"))
			path := record(t, streaming(strings.ReplaceAll(c.named, "ROOT", root)), func(base string) { post(t, base, "{}") })
			t.Chdir(filepath.Join(root, c.replayIn))

			// A tape of a release that noted no repository fares the same.
			older := regexp.MustCompile(`,"trees":[^}]*`).ReplaceAllString(testkit.Read(t, path), "")
			for _, path := range []string{path, filepath.Join(testkit.Write(t, root, "older", older), "older")} {
				if _, err := Play(path, 0); (err != nil) != c.refused {
					t.Errorf("%s: %v", path, err)
				}
			}
		})
	}
}

func TestASideCallThatStillWaitsSpoilsNoRecording(t *testing.T) {
	var o outcome
	call := fingerprintOf("POST", "/v1/messages", []byte("{}"))
	o.add(&reply{Number: 1, Fingerprint: call, Status: 200})
	o.add(&reply{Number: 2, Fingerprint: call, Ending: abandoned})
	if !o.lastAnswered {
		t.Error("the recording counts as refused")
	}
}
