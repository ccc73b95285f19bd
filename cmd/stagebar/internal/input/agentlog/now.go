package agentlog

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// Activity is what a session is doing, as far as the end of its log shows.
type Activity struct {
	Agent, Session, Project string
	// Doing is a command's name, a tool's, or one of the texts below.
	Doing string
	Since time.Time // when that began
	// MayBeAsking says that the call may also be waiting for an approval.
	MayBeAsking bool
}

// What a session can be doing, beside running a tool.
const (
	WaitingForYou = "waiting for you"
	RateLimited   = "rate limited"
	Retrying      = "retrying"
	AskingModel   = "model"
	Compacting    = "compaction"
	Exited        = "exited"
)

// TooManyRequests is the ErrorType of a call that met a limit on its rate or its usage.
const TooManyRequests = "429"

// saying is what a line has said that the agent does, where no call shows it.
type saying struct {
	doing string
	at    int64
}

// Say notes what the agent is doing from a time on, until its turn goes on. With no text, it is done with that.
func (c *Conversation) Say(doing string, at int64) {
	if len(c.Turns) > 0 {
		cmp.Or(c.Turn, c.Turns[len(c.Turns)-1]).said = saying{doing, at}
	}
}

// ParseEnd reads the end of a log that is being written.
func ParseEnd(ctx context.Context, format *Format, path string, end []byte) *File {
	f := &File{source: Source{Path: path}, isLive: true}
	_ = f.parse(ctx, format, bufio.NewReader(bytes.NewReader(end))) // Memory cannot fail to be read.
	return f
}

// Now returns what the main agent of a live log is doing. It is false if the log shows no turn.
func (f *File) Now(now time.Time) (a Activity, found bool) {
	var t *Turn
	for _, turn := range f.turns {
		if turn.SubAgent == nil && (t == nil || turn.End >= t.End) {
			t = turn
		}
	}
	if t == nil {
		return a, false
	}
	a = Activity{
		Agent: t.format.Command, Session: t.Session, Project: ProjectOf(t.Folder),
		Doing: AskingModel, Since: time.Unix(0, t.End),
	}
	pending := slices.IndexFunc(t.Tools, func(call *Tool) bool {
		return call.End == 0 &&
			call.reply == t.Replies[len(t.Replies)-1]
	})
	switch {
	case t.said.doing != "" && t.said.at >= t.End:
		a.Doing, a.Since = t.said.doing, time.Unix(0, t.said.at)
	case t.isOver && t.endedOnLimit() && now.Sub(a.Since) < time.Hour:
		a.Doing = RateLimited
	case t.isOver:
		a.Doing = WaitingForYou
	case pending >= 0:
		t.describePending(&a, t.Tools[pending], now.UnixNano())
	case len(t.Replies) > 0:
		a.Doing = doingAfter(t.Replies[len(t.Replies)-1])
	}
	return a, true
}

func (t *Turn) endedOnLimit() bool {
	return len(t.Replies) > 0 && t.Replies[len(t.Replies)-1].ErrorType == TooManyRequests
}

func doingAfter(last *Reply) string {
	switch {
	case last.ErrorType == TooManyRequests:
		return RateLimited
	case last.ErrorType != "":
		return Retrying
	case len(last.Asked) == 0 && !last.Interrupted && !last.GoesOn && last.Purpose != names.PurposeCompaction:
		return WaitingForYou
	}
	return AskingModel
}

// describePending goes by the same evidence as [Turn.bound], with now for the call's end.
func (t *Turn) describePending(a *Activity, call *Tool, now int64) {
	start := max(call.Asked, t.End)
	if call.Began != 0 {
		start = call.Began
	}
	a.Doing, a.Since = cmp.Or(call.Command.Name, call.Name), time.Unix(0, start)
	if t.startsSubAgent(call) {
		a.Doing, a.Since = work.SubAgentWork, time.Unix(0, call.Asked)
		return
	}
	call.start = start
	t.bound(call, max(now, start))
	if t.stageOf(call) == work.Wait || call.wait().Length() > 0 && call.Began == 0 {
		a.Doing = WaitingForYou
	}
	a.MayBeAsking = call.doubtful
}
