package pagedata

import (
	"github.com/stagebar/stagebar/internal/words"
)

// rowsInChunk is about how many are unpacked to open one turn.
const rowsInChunk = 1500

// chunk has rows or reports. Those of a turn are by its place in [Index.Turns], and those of a session by its number.
type chunk struct {
	Rows     map[int]Rows   `json:"rows,omitempty"`
	Turns    map[int]Report `json:"turns,omitempty"`
	Sessions map[int]Report `json:"sessions,omitempty"`
}

// batch is the next two chunks: one of rows, and one of the reports that go with them.
type batch struct {
	rows, reports chunk
	count         int
}

func newBatch() *batch {
	return &batch{rows: chunk{Rows: map[int]Rows{}}, reports: chunk{Turns: map[int]Report{}, Sessions: map[int]Report{}}}
}

// addChunks packs the details of turns, the most important first, until the room is used up.
func (b *builder) addChunks(listed []int, room int) error {
	places := make(map[*Turn]int, len(b.index.Turns))
	for i, t := range b.index.Turns {
		places[t] = i
	}
	turnsOf := map[int][]int{} // by session
	for i, t := range b.figures {
		turnsOf[t.Session] = append(turnsOf[t.Session], i)
	}
	ofSession := map[int][]evidence{}
	next, packed := newBatch(), 0
	for done, turn := range b.bySession(listed) {
		t, found := b.figures[turn], scopes{inProject(b.evidence, b.Turns[turn].Project)}
		var err error
		if _, known := ofSession[t.Session]; !known && t.Session != 0 && b.index.OfMany {
			if next.reports.Sessions[t.Session], ofSession[t.Session], err = b.describePart(turnsOf[t.Session]...); err != nil {
				return err
			}
		}
		if found[1] = ofSession[t.Session]; len(b.Turns) > 1 {
			if next.reports.Turns[places[t]], found[2], err = b.describePart(turn); err != nil {
				return err
			}
		}
		rows := b.describeRows(b.Turn(int32(turn)), b.Turns[turn].Start, found)
		next.rows.Rows[places[t]], next.count = rows, next.count+len(rows.Rows)+1
		if next.count < rowsInChunk && done < len(listed)-1 {
			continue
		}
		if room, err = b.store(next, room); err != nil || room < 0 {
			b.summarised("The calls of %s of %s are on this page: the slowest, and the others of their sessions.",
				words.Number(packed), words.Count(len(b.Turns), "turn"))
			return err
		}
		next, packed = newBatch(), done+1
	}
	return nil
}

// store adds a batch to the page if it fits the room, and returns what that would leave.
func (b *builder) store(next *batch, room int) (left int, err error) {
	var both [2]string
	for i, c := range []chunk{next.rows, next.reports} {
		if both[i], err = pack(c); err != nil {
			return 0, err
		}
	}
	if left = room - len(both[0]) - len(both[1]); left < 0 {
		return left, nil
	}
	b.chunks = append(b.chunks, both[:]...)
	for place, rows := range next.rows.Rows {
		b.index.Turns[place].Chunk, b.index.Turns[place].Rows = len(b.chunks)-1, len(rows.Rows)
	}
	for session := range next.reports.Sessions {
		b.index.Sessions[session-1].Chunk = len(b.chunks)
	}
	return left, nil
}
