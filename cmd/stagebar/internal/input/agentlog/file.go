package agentlog

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"time"
)

// File is the turns of one log.
type File struct {
	turns   []*Turn
	titles  map[string]string // by session
	skipped int               // lines that were not understood
	// isLive keeps a last turn that has no reply yet.
	isLive bool
	source Source
	// Spared is when the latest of the sessions ended that [Source.Since] has left out of a database.
	Spared time.Time
}

// parse reads one log of JSON Lines. After an error, f keeps what came before that.
func (f *File) parse(ctx context.Context, format *Format, in *bufio.Reader) error {
	if format.NewParser == nil {
		return errNoLines
	}
	p, lines := format.NewParser(Log{f, format}), lineReaders.Get().(*lineReader)
	defer lineReaders.Put(lines)
	defer f.finish()
	defer p.Finish()
	for ctx.Err() == nil {
		line, valid, err := lines.next(in)
		switch {
		case valid && p.Read(line):
		case !line.Exists():
		case err != nil && !valid: // The agent is writing it now, or was killed.
		case !valid:
			p.Lose()
			fallthrough
		default:
			f.skipped++
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// finish numbers each session's turns. They are counted before any is dropped as a copy, or left out for
// its date, so that a number means the same turn whatever else is read. Only a turn that this very
// log repeats has no number of its own.
func (f *File) finish() {
	counts, byFirstReply := map[string]int{}, map[string]int{}
	for _, t := range f.turns {
		if t.SubAgent != nil {
			continue
		}
		var key string
		if len(t.Replies) > 0 && t.Replies[0].Key != "" {
			key = t.Session + t.Replies[0].Key
		}
		if t.number = byFirstReply[key]; t.number == 0 || key == "" {
			counts[t.Session]++
			t.number, byFirstReply[key] = counts[t.Session], counts[t.Session]
		}
	}
	if len(f.turns) > 0 {
		f.turns[len(f.turns)-1].skipped = f.skipped
	}
}

// Log is one log while it is read.
type Log struct {
	file   *File
	format *Format
}

// NewConversation returns a conversation of the main agent, or of one sub-agent.
func (l Log) NewConversation() Conversation { return Conversation{log: l} }

// longestTitle is in bytes.
const longestTitle = 200

// SetTitle notes the agent's own title of a session.
func (l Log) SetTitle(session, title string) {
	if l.file.titles == nil {
		l.file.titles = map[string]string{}
	}
	if session != "" && title != "" {
		l.file.titles[session] = strings.Clone(strings.ToValidUTF8(title[:min(len(title), longestTitle)], ""))
	}
}
