package findings

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Finding files (walk) and reading them into a prompt (pack) take a time that grows
// with the working tree. Where they own the run, no change to the model can help much.

// Beside a mock that answers at once, even a tiny walk owns the run. So it must
// also reach one of these.
const (
	leastLocalTime  = 100 * time.Millisecond
	leastLocalFiles = 100
	leastLocalBytes = 100_000
)

// localBound reports where finding and reading files takes most of the run.
func (s subject) localBound() Finding {
	walk, pack := s.Rows.Get(work.Walk.String()), s.Rows.Get(work.Pack.String())
	both := s.Rows.Get("walk_pack") // Other tools' files time the two as one.
	local := plus(plus(walk.Time, pack.Time), both.Time)
	for _, owner := range s.Owners {
		if owner.Stage == work.Walk || owner.Stage == work.Pack {
			local -= owner.Doubtful
		}
	}
	worthIt := local >= leastLocalTime || walk.Files.N() >= leastLocalFiles ||
		max(walk.Bytes.N(), pack.Bytes.N(), both.Bytes.N()) >= leastLocalBytes
	if !worthIt || !s.hasShare(local, ownsShare) {
		return Finding{}
	}
	f := Finding{
		Stake:    local,
		Evidence: inStages(work.Walk, work.Pack),
		Text:     fmt.Sprintf("Walk and pack own %s.", s.ofActive(local)),
		Next:     "add ignores, narrow the suffixes, or cap harder",
		NotYet:   "tune prompts",
	}
	// Only an agent that packs its own prompt has suffixes and a cap to set.
	if s.underRun() || s.ofCodingAgent() || s.anyCall(func(c timeline.Call) bool {
		return c.Stage == work.Walk ||
			c.Stage == work.Pack
	}) {
		f.Next = s.treeAdvice()
	}
	return f
}
