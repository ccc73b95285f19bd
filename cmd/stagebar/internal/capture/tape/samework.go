package tape

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/http"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/internal/words"
)

// The model on a tape goes on as recorded, whatever its tools say. An agent whose tests fail at once,
// or are never waited for, would so end sooner and seem well. A replay therefore sets its work against
// the recording's: how each tool ended, which programs ran to their end, and which replies were asked for.

// toolCheck compares the results of one pass with the recorded ones.
type toolCheck struct {
	// early has the commands that ended where the recording had them still running. The
	// tape's later polls for them find nothing, and rightly so.
	early []liveResult
	// failures counts failed tools where the tape cannot tell if they had succeeded, and mended the reverse.
	failures, mended int
	heard            map[uint64]bool
}

// isNew reports whether a result comes for the first time. A retry or a side call repeats it.
func (c *toolCheck) isNew(live liveResult, step int) bool {
	key := chain(xxhash.Sum64String(live.text), uint64(step))
	wasHeard := c.heard[key]
	c.heard[key] = true
	return !wasHeard
}

// compare returns how a result shows that the work is not the same, or nothing.
func (c *toolCheck) compare(recorded resultState, live liveResult) string {
	if live.Ended == gone && recorded != gone && len(c.early) > 0 {
		if live = c.early[0]; recorded == running {
			return ""
		}
		c.early = c.early[1:]
	}
	switch now := live.Ended; {
	case now == recorded:
	case now == running:
		return "the command of " + live.name() + " was still running where in the recording it had ended"
	case now == gone:
		return live.name() + " polled a command that is not there"
	case recorded == running:
		c.early = append(c.early, live)
	case now == failed && recorded == succeeded:
		return live.name() + " failed where in the recording it had succeeded"
	case now == succeeded:
		c.mended++
	}
	return ""
}

// withoutRecord is compare for a tape of format 1, which has no results and no ids.
func (c *toolCheck) withoutRecord(live liveResult) string {
	if live.Ended == gone {
		return live.name() + " polled a command by its old id, which a tape of format 1 cannot map: record it again"
	}
	if live.Ended == failed {
		c.failures++
	}
	return ""
}

// atEnd finds a command, such as a server, that ran to the end of the recording and now failed.
func (c *toolCheck) atEnd() string {
	for _, live := range c.early {
		if live.Ended == failed {
			return "the command of " + live.name() + " failed where in the recording it had gone on running"
		}
	}
	return ""
}

func (c *toolCheck) note() string {
	switch {
	case c.failures > 0:
		return words.Count(c.failures, "tool call") + " failed, and a tape of format 1 does not say how they ended " +
			"in the recording: record it again to have that checked"
	case c.mended > 0:
		return words.Count(c.mended, "tool call") + " succeeded that had failed in the recording"
	}
	return ""
}

func (r liveResult) name() string { return "the tool " + cmp.Or(r.tool, "call") }

// isStep reports whether a reply is a step of the agent's work. A side call, as for a title, may or may not be made.
func (r *reply) isStep() bool {
	return r.Fingerprint.inConversation() && r.Status < http.StatusBadRequest && len(r.Chunks) > 0
}

func (p position) inConversation() bool { return p.Tools || p.Answers > 0 || p.After != "" }

// lastStep is when the agent last asked the model to go on. What still ran then, the model's answer did not wait for.
type lastStep struct {
	at             time.Time
	inConversation bool
}

func (l *lastStep) note(at time.Time, p position) {
	isFirstOfConversation := p.inConversation() && !l.inConversation
	if isFirstOfConversation || p.inConversation() == l.inConversation && at.After(l.at) {
		*l = lastStep{at, p.inConversation()}
	}
}

// longRun is more than an agent's bookkeeping takes, which may by chance lie beside a request.
const longRun = 250 * time.Millisecond

// programs says what became of the programs of a pass, by a hash of each name.
type programs map[uint32]programFate

type programFate struct {
	// Finished counts its long runs that ended before the last step, and Open those that were under way then.
	Finished int `json:"finished,omitempty"`
	Open     int `json:"open,omitempty"`
}

func nameHash(life processes.Life) uint32 { return crc32.ChecksumIEEE([]byte(life.Name)) }

func (l lastStep) leftOpen(life processes.Life) bool {
	if life.Outlived {
		return life.Start.Before(l.at.Add(processes.Interval))
	}
	return life.Seen.After(l.at) && l.at.Sub(life.Start) >= longRun
}

func (l lastStep) programs(lives []processes.Life) programs {
	all := programs{}
	for _, life := range lives {
		fate := all[nameHash(life)]
		switch {
		case l.leftOpen(life):
			fate.Open++
		case life.Seen.Sub(life.Start) >= longRun && !life.Seen.After(l.at):
			fate.Finished++
		default:
			continue
		}
		all[nameHash(life)] = fate
	}
	return all
}

// unfinished names a program that the recording saw to its end, and this pass did not. A server,
// which both leave running, is none.
func (l lastStep) unfinished(recorded programs, lives []processes.Life) string {
	now := l.programs(lives)
	for _, life := range lives {
		if then := recorded[nameHash(life)]; l.leftOpen(life) && then.Finished > 0 && now[nameHash(life)].Open > then.Open {
			return fmt.Sprintf("%s was still running at the end, where in the recording it had finished", life.Name)
		}
	}
	return ""
}
