package findings

import (
	"fmt"
	"time"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/timeline"
	"github.com/stagebar/stagebar/internal/words"
)

// Beside a mock that answers at once, any walk owns the run. There is something
// to win only from one of these on.
const (
	leastLocalTime  = 100 * time.Millisecond
	leastLocalFiles = 100
	leastLocalBytes = 100_000
)

// localBound speaks where finding and reading files takes most of the run.
func (s subject) localBound() Finding {
	walk, pack := s.Rows.Get(names.Walk.String()), s.Rows.Get(names.Pack.String())
	both := s.Rows.Get("walk_pack") // Other tools' files time the two as one.
	local := plus(plus(walk.Time, pack.Time), both.Time)
	worthIt := local >= leastLocalTime || walk.Files.N() >= leastLocalFiles ||
		max(walk.Bytes.N(), pack.Bytes.N(), both.Bytes.N()) >= leastLocalBytes
	if !worthIt || !s.holds(local, ownsShare) {
		return Finding{}
	}
	return Finding{
		ID: idLocalBound, Stake: local,
		Text:   fmt.Sprintf("Walk and pack own %s.", s.ofActive(local)),
		Next:   "add ignores, narrow the suffixes, or cap harder",
		NotYet: "tune prompts",
	}
}

// unclaimedShare is the share of the active time in no stage from which that is worth saying.
const unclaimedShare = 0.3

// unclaimed speaks where much of the run is in no stage.
func (s subject) unclaimed() Finding {
	other := s.Rows.Stage(names.Other)
	for _, holder := range s.Unclaimed {
		if holder.Name == names.SpanTokens { // The user asked for it, and knows what it is.
			other -= holder.Time
		}
	}
	// Where nothing arrived from a command, the report has better advice.
	nothingArrived := len(s.Nodes) == 1 && s.Nodes[0].Pass > 0
	if !s.matters(other) || !s.holds(other, unclaimedShare) || nothingArrived {
		return Finding{}
	}
	var gaps []string
	for _, gap := range s.Gaps {
		if gap.Inside == names.SpanTokens || len(gaps) > 0 && ratio(gap.Length, other) < leastShare {
			continue
		}
		text := fmt.Sprintf("%s at %.3fs in %q", words.Time(gap.Length), gap.At.Seconds(), gap.Inside)
		if gap.After != "" {
			text += fmt.Sprintf(" after %q", gap.After)
		}
		gaps = append(gaps, text)
	}
	return Finding{
		ID: idUnclaimed, Stake: other,
		Text:   fmt.Sprintf("No stage owns %s.", s.ofActive(other)),
		Next:   "instrument the longest gaps: " + words.List(gaps, len(gaps)),
		NotYet: s.unlessModelUnseen("blame the model"),
	}
}

// unlessModelUnseen returns a word about the model only if a model call was seen.
// Otherwise the unexplained time may well be the model's.
func (s subject) unlessModelUnseen(text string) string {
	if !s.anyCall(func(c timeline.Call) bool { return c.Kind == names.ModelCall }) {
		return ""
	}
	return text
}
