package findings_test

import (
	"container/heap"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// world is a simulated agent and its server. Each of its users runs some turns,
// and a turn is a loop of model calls with tools between them.
type world struct {
	*rand.Rand
	users, turns, calls int
	scatter             float64       // the sigma of the log-normal noise on every delay
	base, perToken      time.Duration // the fixed part of the first token, and the time to decode one
	prefill             time.Duration // for each input token that is not cached
	prompt, growth      int64         // tokens: in a turn's first call, and more in each next
	reply               int64
	tool                time.Duration
	streamed, caches    bool
	promptsSeen         bool // the requests were seen, as through the transport
	slots               int  // 0 for no limit

	// change plants a cause in a call. progress runs from 0 to 1 over the run.
	change func(c *modelCall, number int, progress float64)
	// tools returns what runs after a reply, one after another.
	tools func() []toolCall

	spans     []*span.Span
	busyUntil []int64
	made      int
}

// modelCall is what the server will do with one request.
type modelCall struct {
	input, cached, output, reasoning int64
	extraWait, silence, backoff      time.Duration
	continues                        bool
	hidesReasoning                   bool
	promptBreak                      string
	parts                            []span.PromptPart
}

type toolCall struct {
	name   string
	length time.Duration
	stage  work.Stage // none for work that the agent has not instrumented
}

func between[T ~int | ~int64 | ~float64](r *rand.Rand, least, most T) T {
	return least + T(r.Float64()*float64(most-least))
}

// healthyWorld draws a world in which nothing is wrong.
func healthyWorld(seed uint64) *world {
	r := rand.New(rand.NewPCG(seed, 16))
	w := &world{
		Rand: r, users: 1, turns: between(r, 1, 4), calls: between(r, 6, 20), scatter: between(r, 0.05, 0.35),
		base: between(r, 100*ms, 900*ms), perToken: between(r, 4*ms, 20*ms),
		prefill: between(r, time.Microsecond, 10*time.Microsecond),
		prompt:  between[int64](r, 5000, 12000), growth: between[int64](r, 50, 400), reply: between[int64](r, 30, 150),
		streamed: r.IntN(4) > 0, caches: r.IntN(2) > 0, promptsSeen: r.IntN(2) > 0,
	}
	if r.IntN(3) == 0 {
		w.users, w.turns, w.calls = between(r, 3, 12), between(r, 3, 8), between(r, 2, 5)
	}
	w.tool = scaled(w.usualCall(), between(r, 0.02, 0.25))
	w.change = func(*modelCall, int, float64) {}
	w.tools = func() []toolCall {
		return []toolCall{{[]string{"lookup", "fetch", "query"}[w.IntN(3)], w.noisy(w.tool), work.Tool}}
	}
	return w
}

func (w *world) total() int { return w.users * w.turns * w.calls }

func (w *world) usualCall() time.Duration { return w.base + time.Duration(w.reply)*w.perToken }

func scaled(d time.Duration, factor float64) time.Duration { return time.Duration(float64(d) * factor) }

func (w *world) noisy(d time.Duration) time.Duration {
	return scaled(d, math.Exp(w.NormFloat64()*w.scatter))
}

// user is where one user's loop stands.
type user struct {
	now        int64
	turn, call int
	root, last *span.Span
}

type userQueue []*user

func (q userQueue) Len() int           { return len(q) }
func (q userQueue) Less(i, j int) bool { return q[i].now < q[j].now }
func (q userQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *userQueue) Push(any)          { panic("users never join") }
func (q *userQueue) Pop() any          { *q = (*q)[:len(*q)-1]; return nil }

// run returns the world's spans. Requests reach the server in the order of time.
func (w *world) run() []*span.Span {
	var users userQueue
	for range w.users {
		users = append(users, &user{now: 1.7e18 + w.Int64N(int64(w.usualCall()))})
	}
	heap.Init(&users)
	for len(users) > 0 {
		u := users[0]
		w.step(u)
		if u.turn == w.turns {
			heap.Pop(&users)
		} else {
			heap.Fix(&users, 0)
		}
	}
	return w.spans
}

func (w *world) add(u *user, s *span.Span, length time.Duration) *span.Span {
	s.ID, s.Trace, s.Parent = uint64(len(w.spans)+1), u.root.Trace, u.root.ID
	s.Start, s.End = u.now, u.now+int64(length)
	u.now, u.root.End = s.End, s.End
	w.spans = append(w.spans, s)
	return s
}

// step makes a user's next model call, and runs the tools that it asks for.
func (w *world) step(u *user) {
	if u.call == 0 {
		id := uint64(len(w.spans) + 1)
		trace := span.TraceID{byte(id), byte(id >> 8), byte(id >> 16)}
		u.root, u.last = &span.Span{ID: id, Trace: trace, Name: "turn", Start: u.now}, nil
		w.spans = append(w.spans, u.root)
	}
	c := modelCall{
		input: w.prompt + int64(u.call)*w.growth, output: int64(w.noisy(time.Duration(w.reply))),
		continues: u.last != nil,
	}
	if w.caches {
		c.cached = c.input - w.growth
	}
	w.change(&c, w.made, float64(w.made)/float64(w.total()))
	w.made++
	if c.backoff > 0 {
		refused := &span.Span{Stage: work.Wire, Kind: work.ModelCall, Flags: span.Measured | span.Failed}
		refused.Detail = newDetail("429")
		w.add(u, refused, 30*ms)
		u.now += int64(c.backoff)
	}
	u.last = w.serve(u, c)

	u.call++
	if u.call == w.calls {
		u.turn, u.call = u.turn+1, 0
		u.now += int64(w.noisy(w.usualCall()))
		return
	}
	for _, tool := range w.tools() {
		s := &span.Span{Name: tool.name, Stage: tool.stage}
		if tool.stage == work.Tool {
			s.Kind = work.ToolCall
		}
		w.add(u, s, tool.length)
	}
}

func newDetail(errorType string) *span.Detail {
	phases := &span.Phases{work.Queue: maybe.Of(0), work.Send: maybe.Of(0)}
	labels := &span.Labels{Model: "m", Server: "s", Error: errorType}
	return &span.Detail{Phases: phases, Size: &span.Size{}, Counts: &span.Counts{}, Labels: labels}
}

func (w *world) serve(u *user, c modelCall) *span.Span {
	wait := w.noisy(w.base+time.Duration(c.input-c.cached)*w.prefill) + c.extraWait
	perToken := scaled(w.perToken, math.Exp(w.NormFloat64()*w.scatter/3))
	stream := time.Duration(c.output)*perToken + c.silence
	if c.hidesReasoning {
		wait += time.Duration(c.reasoning) * perToken
	} else {
		stream += time.Duration(c.reasoning) * perToken
	}
	if w.slots > 0 {
		if len(w.busyUntil) == w.slots {
			wait += time.Duration(max(w.busyUntil[0]-u.now, 0))
			w.busyUntil = w.busyUntil[1:]
		}
		w.busyUntil = append(w.busyUntil, u.now+int64(wait+stream))
		slices.Sort(w.busyUntil)
	}

	d := newDetail("")
	d.InputTokens, d.OutputTokens = maybe.Of(c.input), maybe.Of(c.output+c.reasoning)
	d.ReasoningTokens = maybe.Of(c.reasoning)
	if w.caches {
		d.CachedTokens = maybe.Of(c.cached)
	}
	if w.promptsSeen {
		d.Prompt = &span.Prompt{Bytes: maybe.Of(4 * c.input), Reused: maybe.Of(0), Parts: c.parts, Break: c.promptBreak}
		if c.continues {
			d.Prompt.Continues = u.last.ID
		}
		if c.continues && c.promptBreak == "" {
			d.Prompt.Reused = u.last.Facts().Prompt.Bytes
		}
	}
	s := &span.Span{Stage: work.Wire, Kind: work.ModelCall, Flags: span.Measured | span.NotStreamed, Detail: d}
	d.Phases[work.FirstByte] = maybe.Of(wait + stream)
	if w.streamed {
		s.Flags = span.Measured | span.Streamed
		d.Phases[work.FirstByte], d.Phases[work.FirstToken] = maybe.Of(wait/2), maybe.Of(wait-wait/2)
		d.Phases[work.Stream] = maybe.Of(stream)
		d.LongestGap = maybe.Of(max(c.silence, w.noisy(4*perToken)))
	}
	return w.add(u, s, wait+stream)
}
