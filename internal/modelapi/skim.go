package modelapi

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// skimmer tells, from its keys alone, an event that only carries more output.
// After the first token nearly all are such, and parsing them would be most of
// what a call costs us.
//
// A key is known by its last four letters, which is one comparison. To mistake
// another key for a notable one costs only the parsing of that event.
type skimmer struct {
	output  []uint32 // a routine event has one of these keys
	notable []uint32 // and a value under none of these
}

const keyTail = 4

func keys(names ...string) (tails []uint32) {
	for _, name := range names {
		tails = append(tails, binary.LittleEndian.Uint32([]byte(name[len(name)-keyTail:])))
	}
	return tails
}

func (s *skimmer) isRoutine(event []byte) (routine bool) {
	for at := 0; ; at++ {
		n := bytes.IndexByte(event[at:], ':')
		if n < 0 {
			return routine
		}
		at += n
		if at <= keyTail || event[at-1] != '"' {
			continue
		}
		tail := binary.LittleEndian.Uint32(event[at-1-keyTail:])
		if slices.Contains(s.notable, tail) && hasValue(event[at+1:]) {
			return false
		}
		routine = routine || slices.Contains(s.output, tail)
	}
}

// hasValue reports whether the JSON after a colon is neither null nor false.
func hasValue(rest []byte) bool {
	for _, c := range rest {
		if c != ' ' {
			return c != 'n' && c != 'f'
		}
	}
	return true
}
