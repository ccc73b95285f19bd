package call

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/stagebar/stagebar/internal/instrument/clock"
	"github.com/stagebar/stagebar/internal/instrument/contain"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
	"github.com/stagebar/stagebar/internal/wire/modelapi/framing"
)

const (
	// maxOpen is how many calls can be open on one socket.
	maxOpen = 256
	// maxOtherMessages ends the reading of a socket that is not a model's: one at an unknown path,
	// on which this many messages have passed and none has asked for a response.
	maxOtherMessages = 8
)

// Socket finds the calls on a WebSocket that speaks OpenAI's Responses. Each
// runs from the message that asks for a response to that response's last event.
// It is safe for concurrent use, and it never panics.
//
// After a message that it cannot read it has lost its place. The open calls then
// end as unfinished, and it reads no more.
type Socket struct {
	client *Client
	ctx    context.Context
	target Target

	mu            sync.Mutex
	stopped       bool
	isModels      bool
	otherMessages int
	out, in       framing.Socket
	unread        []written
	began         time.Time // the message that is being written
	open          []socketCall
}

// written is bytes that the agent has begun to write.
type written struct {
	data []byte
	at   time.Time
}

type socketCall struct {
	*Call
	lane string
}

// NewSocket returns a socket whose calls go to target, under the span in ctx.
func (client *Client) NewSocket(ctx context.Context, target Target) *Socket {
	s := &Socket{client: client, ctx: context.WithoutCancel(ctx), target: target, isModels: target.Route.API != ""}
	s.target.Route = modelapi.Route{API: modelapi.OpenAIResponses, Operation: modelapi.OpenAIResponses.Operation()}
	return s
}

// step runs one step, after reading all that has been written.
func (s *Socket) step(run func(now time.Time)) {
	now := clock.Now() // before the parsing, which is not the server's time
	s.mu.Lock()
	defer s.mu.Unlock()
	defer contain.Panic(func() { s.stop(now, "") })
	for len(s.unread) > 0 && !s.stopped {
		next := s.unread[0]
		s.unread = slices.Delete(s.unread, 0, 1)
		s.readWritten(next, now)
	}
	if !s.stopped {
		run(now)
	}
}

// Writing must be called before the agent writes p, and Wrote after. Writing only copies p, so
// that parsing does not delay the request. A reply may come before Wrote is called, so Read
// too parses the copy first.
func (s *Socket) Writing(p []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stopped {
		s.unread = append(s.unread, written{bytes.Clone(p), clock.Now()})
	}
}

// Wrote notes that a write has returned.
func (s *Socket) Wrote() { s.step(func(time.Time) {}) }

func (s *Socket) readWritten(w written, now time.Time) {
	for p := w.data; len(p) > 0 && !s.stopped; {
		if !s.out.InMessage() {
			s.began = w.at
		}
		var message framing.Message
		var err error
		message, p, err = s.out.Next(p, modelapi.MaxRequest)
		if err != nil {
			s.stop(now, "")
		} else if len(message.Data) > 0 {
			s.request(message, now)
		}
	}
}

// request starts a call, if the message asks for a response.
func (s *Socket) request(message framing.Message, sent time.Time) {
	var parsed modelapi.Request
	parsed.Read(s.target.Route.API, s.target.URL.Hostname(), message.Data)
	s.isModels = s.isModels || parsed.Creates
	if !parsed.Creates {
		s.otherMessages++
	}
	if !s.isModels && s.otherMessages >= maxOtherMessages || len(s.open) >= maxOpen {
		s.stop(sent, "")
	}
	if !parsed.Creates || s.stopped {
		return
	}

	c, target := new(Call), s.target
	target.Start = s.began
	if parsed.Prewarm {
		target.Name, target.Route = names.CallPrewarm, modelapi.Route{}
	}
	s.client.Start(s.ctx, c, target)
	s.open = append(s.open, socketCall{c, parsed.Lane})
	c.Enter(work.Send, c.Start)
	c.CountIn()
	c.Enter(work.FirstByte, sent)
	c.Note(names.ReusedKey.Bool(true), names.BytesOutKey.Int64(message.Size))
	c.Publish()
	c.reply.reader = &modelapi.Reader{}
	c.reply.reader.Begin(s.target.Route, "", "")
	c.analyze(&parsed)
}

// Read takes bytes from the server, for which the agent had been waiting since a time.
func (s *Socket) Read(p []byte, since time.Time) {
	s.step(func(now time.Time) {
		for len(p) > 0 && !s.stopped {
			var message framing.Message
			var err error
			message, p, err = s.in.Next(p, modelapi.MaxEvent)
			if err != nil {
				s.stop(now, "")
			} else if len(message.Data) > 0 {
				s.event(message, since, now)
			}
		}
		for _, c := range s.open {
			c.Waited(since, now)
		}
	})
}

// event gives an event to the oldest call of its lane, since a lane is served in order.
func (s *Socket) event(message framing.Message, since, now time.Time) {
	var lane string
	if slices.ContainsFunc(s.open, func(c socketCall) bool { return c.lane != "" }) {
		lane = modelapi.LaneOf(message.Data)
	}
	i := slices.IndexFunc(s.open, func(c socketCall) bool { return c.lane == lane })
	if i < 0 {
		return
	}
	c := s.open[i]
	if !c.Answered() {
		c.Answer(now)
	}
	c.receive(message.Size, since, now, func(reader *modelapi.Reader) { reader.FeedEvent(message.Data) })
	c.Publish()
	switch facts := c.reply.reader.Facts(); {
	case facts.Abandoned:
		s.stop(now, "")
	case facts.Finished || facts.Error != "":
		s.open = slices.Delete(s.open, i, i+1)
		c.Stop(now)
		c.End(c.Facts().Error)
	}
}

// Close ends the open calls with the given error.type.
func (s *Socket) Close(errorType string) {
	s.step(func(now time.Time) { s.stop(now, cmp.Or(errorType, names.ErrorOther)) })
}

// stop ends the open calls. With no errorType, how they really end is unknown.
func (s *Socket) stop(now time.Time, errorType string) {
	open := s.open
	s.stopped, s.open, s.unread, s.in, s.out = true, nil, nil, framing.Socket{}, framing.Socket{}
	for _, c := range open {
		if errorType == "" {
			c.Note(names.UnfinishedKey.Bool(true))
		}
		c.Stop(now)
		c.End(errorType)
	}
}
