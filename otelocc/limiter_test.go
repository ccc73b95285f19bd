package otelocc_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagebar/stagebar/internal/mock"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
)

func limited(t *testing.T, lanes *otelocc.Limiter) *rig {
	model := mock.New(mock.Config{TokenRate: 10, Tokens: 2})
	return newRig(t, testkit.Pipes(t, model), "http://stub", otelocc.WithLimiter(lanes))
}

func TestFirstComeFirstServedUntilTheBodyEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := limited(t, otelocc.NewLimiter(2))
		var all sync.WaitGroup
		for range 6 {
			all.Go(func() { r.fetch(t.Context(), chatPath, `{"stream":true}`) })
			time.Sleep(ms)
		}
		all.Wait()
		testkit.Equal(t, r.peak(), 2)
		testkit.Equal(t, r.calls().Column("queue_ms"), []string{"0.000", "0.000", "98.000", "98.000", "196.000", "196.000"})
	})
}

func TestAWaiterCanGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lanes := otelocc.NewLimiter(1)
		r := limited(t, lanes)
		_, holder := r.tool(t.Context(), "holder", otelocc.WithLimiter(lanes))
		ctx, cancel := context.WithTimeout(t.Context(), 50*ms)
		defer cancel()
		_, err := r.post(otelocc.ContextWithName(ctx, "waiter"), "/", "")
		testkit.ErrorIs(t, err, context.DeadlineExceeded)
		_, late := r.tool(ctx, "late", otelocc.WithLimiter(lanes))
		late.End()
		holder.End()
		r.fetch(otelocc.ContextWithName(t.Context(), "next"), "/", "")

		calls := r.calls()
		calls.Where("name", "waiter").Only(t).Want(t, "error", "timeout", "queue_ms", "50.000", "in_flight", "")
		calls.Where("name", "late").Only(t).Want(t, "error", "timeout")
		calls.Where("name", "next").Only(t).Want(t, "queue_ms", "0.000")
	})
}

func TestJitterSpreadsStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := limited(t, otelocc.NewLimiter(8, otelocc.WithJitter(50*ms)))
		together(8, func() { r.fetch(t.Context(), "/", "") })
		var waits []float64
		for _, call := range r.calls() {
			waits = append(waits, call.Number(t, "queue_ms"))
		}
		if slices.Max(waits) > 50 || slices.Max(waits) == slices.Min(waits) {
			t.Errorf("the waits are %v", waits)
		}
	})
}

// A deadlock fails a synctest bubble, and a lost slot fails the last step.
func TestNestedCallsNeitherDeadlockNorPassTheCap(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := 1 + int(seed%3)
				lanes := otelocc.NewLimiter(n)
				r := limited(t, lanes)
				var detached sync.WaitGroup
				var work func(ctx context.Context, seed uint64, depth int)
				work = func(ctx context.Context, seed uint64, depth int) {
					random := rand.New(rand.NewPCG(seed, 0))
					var children sync.WaitGroup
					for range 1 + random.IntN(3) {
						group, next, isTool := &children, random.Uint64(), depth < 3 && random.IntN(3) > 0
						if random.IntN(5) == 0 { // It outlives its parent.
							group = &detached
						}
						group.Go(func() {
							if !isTool {
								r.fetch(ctx, "/", fmt.Sprintf(`{"delay_s":0.0%d}`, 1+next%9))
								return
							}
							ctx, call := r.tool(ctx, "tool", otelocc.WithLimiter(lanes))
							defer call.End()
							work(ctx, next, depth+1)
						})
					}
					children.Wait()
				}
				work(t.Context(), seed, 0)
				detached.Wait()
				if r.peak() > int64(n) {
					t.Errorf("%d requests were in flight with %d slots", r.peak(), n)
				}
				start := time.Now()
				together(n+1, func() { r.fetch(t.Context(), "/", `{"delay_s":1}`) })
				together(n, func() { r.fetch(t.Context(), "/", `{"delay_s":1}`) })
				testkit.Equal(t, time.Since(start), 3*time.Second)
			})
		})
	}
}

func TestANestedCallBesideAnOpenStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lanes := otelocc.NewLimiter(1)
		r := limited(t, lanes)
		ctx, subagent := r.tool(t.Context(), "subagent", otelocc.WithLimiter(lanes))
		stream, err := r.post(ctx, chatPath, `{"stream":true}`)
		testkit.Must(t, err)
		toolCtx, tool := r.tool(ctx, "mid-stream", otelocc.WithLimiter(lanes))
		r.fetch(toolCtx, "/", "")
		tool.End()
		_, _ = io.Copy(io.Discard, stream.Body)
		_ = stream.Body.Close()
		subagent.End()
		testkit.Equal(t, r.calls().Column("status"), []string{"ok", "ok", "ok", "ok"})
	})
}

func TestOpenStreamsThatEachMakeACall(t *testing.T) {
	for name, c := range map[string]struct {
		isTool bool
		wait   time.Duration
	}{"a tool": {true, 100 * ms}, "a request": {false, 2100 * ms}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				lanes := otelocc.NewLimiter(2)
				r := limited(t, lanes)
				deadline, cancel := context.WithTimeout(t.Context(), c.wait+500*ms)
				defer cancel()
				var open sync.WaitGroup
				open.Add(2)
				together(2, func() {
					stream, err := r.post(deadline, chatPath, `{"stream":true}`)
					testkit.Must(t, err)
					open.Done()
					open.Wait()
					if c.isTool {
						ctx, tool := r.tool(deadline, "mid-stream", otelocc.WithLimiter(lanes))
						r.fetch(ctx, "/", "")
						tool.End()
					} else {
						r.fetch(deadline, "/", "")
					}
					_, err = io.Copy(io.Discard, stream.Body)
					testkit.Must(t, err)
				})
				start := time.Now() // Both slots are free again, and there are no more.
				together(3, func() { r.fetch(t.Context(), "/", `{"delay_s":1}`) })
				testkit.Equal(t, time.Since(start), 2*time.Second)
			})
		})
	}
}

func TestASlowReaderKeepsItsSlotFromRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := limited(t, otelocc.NewLimiter(1))
		together(2, func() {
			stream, err := r.post(t.Context(), chatPath, `{"stream":true}`)
			testkit.Must(t, err)
			for err == nil {
				time.Sleep(time.Second)
				_, err = stream.Body.Read(make([]byte, 100))
			}
		})
		testkit.Equal(t, r.peak(), 1)
	})
}

// crowd is a server that sends ten bytes in ten seconds, and counts the requests that it has at once.
type crowd struct {
	mu        sync.Mutex
	now, most int
}

func (c *crowd) move(by int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now += by
	c.most = max(c.most, c.now)
}

func (c *crowd) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.move(1)
	defer c.move(-1)
	_, _ = io.Copy(io.Discard, r.Body)
	for i := range 10 {
		flush(w, fmt.Sprint(i))
		time.Sleep(time.Second)
	}
}

func TestAPausedReaderLetsNoRequestPastTheCap(t *testing.T) {
	for seed := range uint64(80) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n, inTool, inHolder := 1+int(seed%2), seed&2 != 0, seed&4 != 0
				server, lanes := &crowd{}, otelocc.NewLimiter(n)
				r := newRig(t, testkit.Pipes(t, server), "http://stub", otelocc.WithLimiter(lanes))
				var agents sync.WaitGroup
				for agent := range 1 + seed/8%4 {
					agents.Go(func() {
						random, ctx := rand.New(rand.NewPCG(seed, agent)), t.Context()
						if inHolder {
							var holder *otelocc.Call
							ctx, holder = r.tool(ctx, "holder", otelocc.WithLimiter(lanes))
							defer holder.End()
						}
						stream, err := r.post(ctx, "/", "")
						testkit.Must(t, err)
						defer stream.Body.Close()
						first := make([]byte, random.IntN(3))
						_, _ = io.ReadFull(stream.Body, first)
						for range 1 + random.IntN(2) { // These are not nested in its call.
							if !inTool {
								r.fetch(t.Context(), "/", "")
								continue
							}
							ctx, tool := r.tool(t.Context(), "mid-stream", otelocc.WithLimiter(lanes))
							r.fetch(ctx, "/", "")
							tool.End()
						}
						rest, err := io.ReadAll(stream.Body)
						testkit.Must(t, err)
						testkit.Equal(t, string(first)+string(rest), "0123456789")
					})
				}
				agents.Wait()
				if server.most > n {
					t.Errorf("the server had %d requests at once, with %d slots", server.most, n)
				}
				start := time.Now() // Every slot is free again.
				together(n, func() { r.fetch(t.Context(), "/", "") })
				testkit.Equal(t, time.Since(start), 10*time.Second)
			})
		})
	}
}

func TestAnMCPServerThatAsksBackGetsItsAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answered := make(chan struct{})
		r := newRig(t, testkit.Pipes(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if req.URL.Path == "/answer" {
				close(answered)
				return
			}
			flush(w, `data: {"id":1,"method":"elici`)
			time.Sleep(time.Second)
			flush(w, `tation/create"}`)
			<-answered
		})), "http://stub", otelocc.WithLimiter(otelocc.NewLimiter(1)))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		stream, err := r.post(ctx, "/", "", "Mcp-Session-Id", "1")
		testkit.Must(t, err)
		defer stream.Body.Close()
		r.fetch(ctx, "/answer", "")
		testkit.Must(t, ctx.Err())
	})
}

func TestAnMCPReplyThatAsksNothingKeepsTheCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var streaming atomic.Bool
		r := newRig(t, testkit.Pipes(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if req.URL.Path == "/next" {
				testkit.Equal(t, streaming.Load(), false)
				return
			}
			streaming.Store(true)
			defer streaming.Store(false)
			flush(w, `data: {"method":"notifications/progress"}`)
			time.Sleep(10 * time.Second)
		})), "http://stub", otelocc.WithLimiter(otelocc.NewLimiter(1)))
		stream, err := r.post(t.Context(), "/", "", "Mcp-Session-Id", "1")
		testkit.Must(t, err)
		defer stream.Body.Close()
		r.fetch(t.Context(), "/next", "")
	})
}
