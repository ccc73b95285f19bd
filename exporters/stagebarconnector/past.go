package stagebarconnector

import "github.com/stagebar/stagebar/internal/model/span"

// fate is how a turn stopped being open. The zero value is for one that is not known.
type fate uint8

const (
	counted fate = iota + 1
	dropped
)

// remembered is the least number of past turns whose late spans are told from a new turn.
const remembered = 250_000

// pastTurns remembers the last turns in two generations, and forgets the older
// one all at once.
type pastTurns struct{ recent, older map[span.TraceID]fate }

func (p *pastTurns) get(id span.TraceID) fate { return max(p.recent[id], p.older[id]) }

func (p *pastTurns) put(id span.TraceID, how fate) {
	if p.recent == nil || len(p.recent) == remembered {
		p.older, p.recent = p.recent, map[span.TraceID]fate{}
	}
	p.recent[id] = how
}
