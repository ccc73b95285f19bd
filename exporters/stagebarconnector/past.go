package stagebarconnector

import "github.com/stagebar/stagebar/internal/model/span"

// fate is how a trace stopped being open. The zero value is for one that is not known.
type fate uint8

const (
	counted fate = iota + 1
	dropped
)

// sequel says where the later spans of a trace go, where they are not simply late.
type sequel struct {
	// session is the id under which they are held, if the trace has joined one.
	session span.TraceID
	// countedUntil is when it fell silent with no end, and was counted so far.
	countedUntil int64
}

// remembered is the least number of past traces whose late spans are told from a new turn.
const remembered = 250_000

// past remembers the last traces in two generations, and forgets the older one all at once.
type past[T any] struct{ recent, older map[span.TraceID]T }

func (p *past[T]) get(id span.TraceID) T {
	if value, found := p.recent[id]; found {
		return value
	}
	return p.older[id]
}

func (p *past[T]) put(id span.TraceID, value T) {
	if p.recent == nil || len(p.recent) == remembered {
		p.older, p.recent = p.recent, map[span.TraceID]T{}
	}
	p.recent[id] = value
}
