//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"

	"github.com/stagebar/stagebar/internal/testkit"
)

func TestWatchInATerminal(t *testing.T) {
	const width, height = 60, 20
	s := newShell(t).with("TERM=xterm")
	watch := s.command("watch", "stagebar-out")
	watch.Stdin = nil
	terminal, err := pty.StartWithSize(watch, &pty.Winsize{Cols: width, Rows: height})
	testkit.Must(t, err)
	defer terminal.Close()
	screen := vt10x.New(vt10x.WithSize(width, height))
	go func() { _, _ = io.Copy(screen, terminal) }()
	shows := func(parts ...string) {
		t.Helper()
		testkit.Eventually(t, fmt.Sprint(parts), func() bool {
			text := screen.String()
			for _, part := range parts {
				if !strings.Contains(text, part) {
					return false
				}
			}
			return strings.HasPrefix(text, "stagebar-out: ") // Nothing has scrolled.
		})
	}
	shows("waiting")

	finish := make(chan struct{})
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"object":"chat.completion.chunk","choices":[{"delta":{"content":"a"}}]}`+"\n\n")
		w.(http.Flusher).Flush()
		select {
		case <-finish:
			fmt.Fprint(w, "data: [DONE]\n\n")
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(upstream.Close)
	run := s.command(underRun("--proxy BASE_URL="+upstream.URL+"/v1", "chat")...)
	testkit.Must(t, run.Start())
	shows("running", "1 open call", " stream ", "current turn", "peak 1")
	frame := s.ok("watch", "stagebar-out") // into a pipe
	testkit.Has(t, frame, "1 open call", "  m ")
	testkit.Lacks(t, frame, "\x1b", "CANARY")

	close(finish)
	testkit.Must(t, run.Wait())
	shows("ended", "No call is open", "last turn")
	fmt.Fprint(terminal, "\x03")
	testkit.Must(t, watch.Wait())
}

func TestWatchOnceSeesTheLibraryAndAReleasedRun(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.start("agent", "otel", "open=search", "hang")
	testkit.Eventually(t, "the open tool", func() bool {
		return strings.Contains(s.try("watch", "own", "--once").stdout, "  search ")
	})
	testkit.Has(t, s.ok("watch", testdata("format1"), "--once"), "ended", "last turn", "wire")
	s.refuses(1, "cannot watch nowhere: it has no trace.jsonl", "watch", "nowhere")
}
