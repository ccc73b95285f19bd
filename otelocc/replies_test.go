package otelocc_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagebar/stagebar/internal/mock"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
)

// paced serves each piece 100 ms after the one before. An empty one only waits.
func paced(t *testing.T, pieces ...string) *rig {
	return newRig(t, testkit.Pipes(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, piece := range pieces {
			time.Sleep(100 * ms)
			flush(w, piece)
		}
	})), "http://stub")
}

func TestTheLongestGap(t *testing.T) {
	const comment, ping = ": still here\n\n", `data: {"type":"ping"}` + "\n\n"
	for name, c := range map[string]struct {
		pieces []string
		want   string
	}{
		"pings do not end it":            {[]string{token, token, comment, ping, token, finished + done}, "300.000"},
		"it starts at the first token":   {[]string{comment, "", "", token, finished + done}, "100.000"},
		"it ends at the model's last":    {[]string{token, finished, "", "", done}, "100.000"},
		"a stream can break off in one":  {[]string{token, "", "", ""}, "300.000"},
		"half an event does not end one": {[]string{token, token[:9], token[9:], finished + done}, "200.000"},
		"with no token there is none":    {[]string{comment, finished + done}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := paced(t, c.pieces...)
				r.fetch(t.Context(), chatPath, "")
				r.calls().Only(t).Want(t, "longest_gap_ms", c.want)
			})
		})
	}
}

func TestASlowReaderIsNoGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := paced(t, token, token, finished+done)
		res, err := r.post(t.Context(), chatPath, "")
		testkit.Must(t, err)
		_, _ = io.ReadFull(res.Body, make([]byte, len(token)))
		time.Sleep(time.Minute)
		_, _ = io.Copy(io.Discard, res.Body)
		r.calls().Only(t).Want(t, "longest_gap_ms", "100.000")
	})
}

func TestTheServersOwnTime(t *testing.T) {
	r := onSocket(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Openai-Processing-Ms", "41")
		mock.New(mock.Config{FirstToken: 5 * ms}).ServeHTTP(w, r)
	})
	r.fetch(t.Context(), chatPath, "{}")
	r.fetch(t.Context(), "/model/m/converse", "{}")
	testkit.Equal(t, r.calls().Column("server_ms"), []string{"41.000", "5.000"})
}

func TestABackgroundResponseLastsUntilAPollFindsItDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		r := newRig(t, testkit.Pipes(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			state := `"status":"queued","usage":null`
			if time.Since(start) > 1500*ms {
				state = `"status":"completed","usage":{"input_tokens":100,"output_tokens":7}`
			}
			_, _ = io.WriteString(w, `{"id":"resp_1","object":"response","model":"m",`+state+`}`)
		})), "http://stub")
		r.fetch(t.Context(), "/v1/responses", `{"model":"m","background":true,"input":"think"}`)
		for range 3 {
			time.Sleep(time.Second)
			res, err := r.client.Get(r.url + "/v1/responses/resp_1")
			testkit.Must(t, err)
			_, _ = io.Copy(io.Discard, res.Body)
		}
		calls := r.calls()
		calls.Where("kind", "model").Only(t).Want(t, "total_ms", "2000.000",
			"input_tokens", "100", "model", "m", "status", "ok")
		testkit.Equal(t, len(calls.Where("kind", "http")), 4)
	})
}

func TestAListenerEndsAtItsHeaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testkit.Pipes(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			flush(w, "")
			if r.Method == http.MethodGet {
				time.Sleep(time.Minute)
				flush(w, "data: news\n\n")
			}
		})), "http://stub", otelocc.WithLimiter(otelocc.NewLimiter(1)))
		res, err := r.client.Get(r.url)
		testkit.Must(t, err)
		testkit.Equal(t, r.inFlight(), 0)
		r.fetch(t.Context(), "/", "")
		news, _ := io.ReadAll(res.Body)
		testkit.Equal(t, string(news), "data: news\n\n")
		testkit.Equal(t, r.calls().Column("total_ms"), []string{"0.000", "0.000"})
	})
}

func TestAFilteredRequestIsLeftAlone(t *testing.T) {
	not := func(path string) otelocc.TransportOption {
		return otelocc.WithFilter(func(r *http.Request) bool { return !strings.HasPrefix(r.URL.Path, path) })
	}
	echo := func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }
	r := onSocket(t, echo, not("/health"), not("/metrics"), otelocc.WithFilter(nil))
	for _, path := range []string{"/health", "/metrics", "/work"} {
		testkit.Equal(t, r.fetch(t.Context(), path, path), path)
	}
	r.calls().Only(t).Want(t, "bytes_in", "5")
}

func TestAnAttemptAsAWSStatesIt(t *testing.T) {
	r := onSocket(t, mock.New(mock.Config{}).ServeHTTP)
	r.fetch(t.Context(), "/model/m/converse", "{}", "Amz-Sdk-Request", "ttl=20260102T030405Z; attempt=2; max=3")
	r.calls().Only(t).Want(t, "attempt", "2")
}
