package tape

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagebar/stagebar/internal/testkit"
)

func TestRequestsFindTheirRepliesInAnyOrderOnAnyDay(t *testing.T) {
	requests := func(day string) []string {
		rules := strings.Repeat("a long system prompt ", 99) + "on " + day
		return []string{
			chat("big", rules+" fix it"),
			chat("small", rules+" fix it"),
			strings.Replace(chat("big", rules+" fix it"), "{", `{"tools":[{"name":"read"}],`, 1),
			chat("big", rules+" search alpha"),
			chat("big", rules+" search beta"),
			chat("big", rules+" task 1"),
			chat("big", rules+" task 2"),
			chat("big", rules+" issue #48210"),
			chat("big", rules+" issue #48211"),
			chat("big", rules+" fix it", "reading a", "files of "+day),
			chat("big", rules+" fix it", "reading b", "files of "+day),
			chat("big", rules+" fix it", "reading a", day, "editing", day),
			`{"model":"big","request":{"contents":[{"role":"user"},{"role":"model"},{"role":"user"},{"role":"model"},` +
				`{"role":"user"},{"role":"model"}]}}`,
			`{"model":"big","previous_response_id":"r1","input":"` + day + `"}`,
			`{"model":"big","previous_response_id":"r2","input":"` + day + `"}`,
		}
	}
	path := record(t, counting(), func(base string) {
		for _, body := range requests("Monday 2026-01-05") {
			post(t, base+"/v1/messages", body)
		}
	})
	later := requests("Friday 2026-03-13")
	for seed := range uint64(5) {
		mustReplay(t, path, func(base string) {
			for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(later)) {
				testkit.Equal(t, post(t, base+"/v1/messages", later[i]), fmt.Sprint("200 ", i+1))
			}
		})
	}
}

func TestFailuresAreReplayedInTheirOrder(t *testing.T) {
	steps := make(chan http.HandlerFunc, 4)
	steps <- func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(529) }
	steps <- func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	steps <- func(w http.ResponseWriter, r *http.Request) { streaming("half")(w, r); panic(http.ErrAbortHandler) }
	steps <- streaming("caf\xc3", "\xa9")
	agent := func(base string) {
		for _, want := range []string{"529 ", "broken", "200 half broken", "200 café"} {
			testkit.Equal(t, post(t, base, chat("m", "hi")), want)
		}
	}
	mustReplay(t, record(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		(<-steps)(w, r)
	}, agent), agent)
}

func TestLeavingTheTape(t *testing.T) {
	path := record(t, counting(), func(base string) {
		post(t, base+"/v1/messages", chat("m", "hi"))
		post(t, base+"/v1/messages", chat("m", "hi", "yes", "more"))
	})
	for body, want := range map[string]string{
		chat("other", "hi", "yes", "more"): "it asked for POST /v1/messages for other, at step 2",
		chat("m", "hi"): "for m, at step 1 of its conversation, and the next on the tape is POST " +
			"/v1/messages for m, at step 2",
		chat("m", "a", "b", "c", "d", "e"): "for m, at step 3",
	} {
		_, err := replay(t, path, func(base string) {
			post(t, base+"/v1/messages", chat("m", "hi"))
			testkit.Has(t, post(t, base+"/v1/messages", body), "400 ", "invalid_request_error", want)
		})
		testkit.Has(t, err.Error(), "after 1 of its 2 requests", want)
	}
	_, err := replay(t, path, func(base string) { post(t, base+"/v1/messages", chat("m", "hi")) })
	testkit.Has(t, fmt.Sprint(err), "did not do the work", "only 1 of the 2 requests", "step 2")

	// The first has no tools and no history, as a call for a title has not.
	note, err := replay(t, path, func(base string) { post(t, base+"/v1/messages", chat("m", "hi", "yes", "more")) })
	testkit.Must(t, err)
	testkit.Has(t, note, "only 1 of the 2 requests", "step 1")
}

func TestOnlyTheFirstMeasuredPassIsRecorded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tape")
	recording, err := Record(path)
	testkit.Must(t, err)
	for i, measured := range []bool{false, true, true} {
		recording.BeginPass(measured)
		timeChunks(t, recording.Transport(slowModel(fmt.Sprint(i), nil)))
		_, err := recording.EndPass(true)
		testkit.Must(t, err)
	}
	testkit.Must(t, recording.Close())
	mustReplay(t, path, func(base string) { testkit.Equal(t, post(t, base+"/v1/messages", "{}"), "200 1") })
}

// slowModel takes the first delay for its headers, and one more for each byte of text and for the end.
func slowModel(text string, delays []time.Duration) http.RoundTripper {
	pause := func() {
		if len(delays) > 0 {
			time.Sleep(delays[0])
			delays = delays[1:]
		}
	}
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		_, _ = io.Copy(io.Discard, req.Body)
		pause()
		res := newResponse(req, http.StatusOK, nil)
		out, in := io.Pipe()
		res.Body = out
		go func() {
			for _, c := range []byte(text) {
				pause()
				_, _ = in.Write([]byte{c})
			}
			pause()
			_ = in.Close()
		}()
		return res, nil
	})
}

// timeChunks returns when the headers, each chunk and the end of a reply came.
func timeChunks(t *testing.T, transport http.RoundTripper) (times []time.Duration) {
	req, err := http.NewRequest(http.MethodPost, "http://model.invalid/v1/messages", strings.NewReader("{}"))
	testkit.Must(t, err)
	start := time.Now()
	res, err := transport.RoundTrip(req)
	testkit.Must(t, err)
	defer res.Body.Close()
	for ; err == nil; _, err = res.Body.Read(make([]byte, 99)) {
		times = append(times, time.Since(start))
	}
	return append(times, time.Since(start))
}

func TestEachChunkComesAtItsTimeTimesThePace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const s = time.Second
		path := filepath.Join(t.TempDir(), "tape")
		recording, err := Record(path)
		testkit.Must(t, err)
		recording.BeginPass(true)
		recorded := timeChunks(t, recording.Transport(slowModel("ab", []time.Duration{2 * s, 6 * s, 2 * s, 4 * s})))
		testkit.Must(t, recording.Close())
		testkit.Equal(t, recorded, []time.Duration{2 * s, 8 * s, 10 * s, 14 * s})

		for pace, want := range map[float64][]time.Duration{1: recorded, 0.5: {s, 4 * s, 5 * s, 7 * s}, 0: {0, 0, 0, 0}} {
			player, err := Play(path, pace)
			testkit.Must(t, err)
			player.BeginPass(false)
			testkit.Equal(t, timeChunks(t, player.Transport(nil)), want)
		}
	})
}

func TestAnAbandonedReplyIsNotPassedOffAsWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := fingerprintOf(http.MethodPost, "/v1/messages", []byte("{}"))
		player := &Player{
			replies: []*reply{
				{Fingerprint: c, Status: 200, Chunks: []chunk{{Text: "a"}}, Ending: abandoned, EndAt: time.Minute},
			},
		}
		player.BeginPass(true)
		testkit.Equal(t, timeChunks(t, player.Transport(nil)), []time.Duration{0, 0, time.Minute + hangUpWait})
		_, err := player.EndPass(true)
		testkit.Has(t, err.Error(), "abandoned in the recording")
	})
}

func TestAReplyThatCameBeforeItsRequestFitsAnyOnItsRoute(t *testing.T) {
	c := fingerprintOf(http.MethodPost, "/v1/messages", []byte(chat("m", "hi")))
	player := &Player{
		replies: []*reply{
			{Number: 1, Fingerprint: fingerprint{position: c.route(), Partial: true}, Status: 429},
			{Number: 2, Fingerprint: c, Status: 200},
		},
	}
	player.BeginPass(true)
	for _, want := range []int{429, 200} {
		r, err := player.find(c)
		testkit.Must(t, err)
		testkit.Equal(t, r.Status, want)
	}
}

// Eight calls have one position, and come in another order, with other noise, when replayed.
func TestEachParallelCallGetsItsOwnReplyOrNone(t *testing.T) {
	var random *rand.Rand
	noise := func(count int, word func() string) (text string) {
		for range count {
			text += " " + word()
		}
		return text
	}
	timing := func() string { return fmt.Sprintf("test (%dms)", random.IntN(999)) }
	count := func() string { return fmt.Sprint(random.IntN(999)) }
	name := func() string {
		return string([]rune{'a' + random.Int32N(26), 'a' + random.Int32N(26), 'a' + random.Int32N(26)})
	}
	tasks := strings.Fields("alpha beta gamma delta epsilon zeta eta theta")
	for what, c := range map[string]struct {
		prompt    func(i int) string
		canBeTold bool
	}{
		"timings before the task": {
			func(i int) string { return noise(60, timing) + fmt.Sprintf(" see src/mod%d.py", i) }, true,
		},
		"counts": {func(i int) string { return tasks[i] + noise(60, count) }, true},
		"one temporary name": {
			func(i int) string { return "read " + tasks[i] + " of " + tasks[i] + ".py" + noise(1, name) }, true,
		},
		"the order of words": {func(i int) string { return "copy " + tasks[i] + " to " + tasks[i^1] }, true},
		"ids that come again": {
			func(i int) string { return fmt.Sprintf("550e8400-e29b-41d4-a716-44665544000%d", i) + noise(1, timing) }, true,
		},
		"many random words":     {func(i int) string { return tasks[i] + noise(60, name) }, false},
		"more of them for some": {func(i int) string { return tasks[i] + noise(5*i, name) }, false},
	} {
		t.Run(what, func(t *testing.T) {
			random = rand.New(rand.NewPCG(1, 2)) // for each case, since a map has no order
			path := record(t, counting(), func(base string) {
				for i := range tasks {
					post(t, base, chat("m", c.prompt(i)))
				}
			})
			for range 10 {
				var wrong []string
				_, err := replay(t, path, func(base string) {
					for _, i := range random.Perm(len(tasks)) {
						if got := post(t, base, chat("m", c.prompt(i))); got != fmt.Sprint("200 ", i+1) {
							wrong = append(wrong, got)
						}
					}
				})
				if c.canBeTold && err != nil || len(wrong) > 0 && err == nil {
					t.Fatalf("got %q, with the error %v", wrong, err)
				}
			}
		})
	}
}

func TestADeeplyNestedRequestIsRecordedAndReplayed(t *testing.T) {
	agent := func(base string) {
		testkit.Equal(t, post(t, base, `{"messages":`+strings.Repeat("[", 10_000_000)), "200 1")
	}
	mustReplay(t, record(t, counting(), agent), agent)
}

// BenchmarkFind shows whether a request's look-up grows with the tape: ns/op should not.
func BenchmarkFind(b *testing.B) {
	for _, size := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			player := &Player{}
			for i := range size {
				c := fingerprintOf(http.MethodPost, "/v1/messages", []byte(chat("m", fmt.Sprint("item ", i))))
				player.replies = append(player.replies, &reply{Number: i, Fingerprint: c})
			}
			for i := 0; b.Loop(); i++ {
				if i%size == 0 {
					player.BeginPass(true)
				}
				_, err := player.find(player.replies[i%size].Fingerprint)
				testkit.Must(b, err)
			}
		})
	}
}

func TestRequestsThatDifferInOnePlaceGetTheirOwnReplies(t *testing.T) {
	for what, request := range map[string]func(i int) (path, body string){
		"a duration": func(i int) (string, string) { return "/", chat("m", fmt.Sprintf("try a timeout of %ds", i)) },
		"the path":   func(i int) (string, string) { return fmt.Sprintf("/v1/agents/%040x/messages", i), chat("m", "hi") },
		"the middle": func(i int) (string, string) {
			return "/", chat("m", "hi", "yes", fmt.Sprint("file ", i), "ok", "go on")
		},
	} {
		ask := func(base string, i int) string {
			path, body := request(i)
			return post(t, base+path, body)
		}
		mustReplay(t, record(t, counting(), func(base string) {
			for i := range 8 {
				ask(base, i)
			}
		}), func(base string) {
			for i := 7; i >= 0; i-- {
				testkit.Equal(t, what+": "+ask(base, i), fmt.Sprint(what, ": 200 ", i+1))
			}
		})
	}
}
