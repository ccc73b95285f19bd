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

// skimmed is the last event, if it was passed over.
type skimmed struct {
	event    []byte
	lead     int  // where its first output key ends
	isReread bool // it is being parsed after all, as the last of a run
}

// passOver reports whether an event is routine, and if so keeps it as last. Most
// begin just as the one before did, with the reply's id and model, and that part
// is not looked at again.
func (s *skimmer) passOver(event []byte, last *skimmed) bool {
	lead := 0
	if len(last.event) > 0 && bytes.HasPrefix(event, last.event[:last.lead]) {
		lead = last.lead
	}
	for at := lead; ; at++ {
		n := bytes.IndexByte(event[at:], ':')
		if n < 0 {
			break
		}
		at += n
		if at <= keyTail || event[at-1] != '"' {
			continue
		}
		tail := binary.LittleEndian.Uint32(event[at-1-keyTail:])
		if slices.Contains(s.notable, tail) && hasValue(event[at+1:]) {
			return false
		}
		if lead == 0 && slices.Contains(s.output, tail) {
			lead = at
		}
	}
	if lead > 0 {
		last.event, last.lead = append(last.event[:0], event...), lead
	}
	return lead > 0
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
