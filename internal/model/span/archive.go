package span

import (
	"bytes"
	"encoding/binary"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Archive keeps a run's records until they are analysed, packed into about a
// quarter of their size. Go's collector lets the heap grow to twice what is kept,
// and follows every pointer in it each time, all at the cost of the measured agent.
type Archive struct {
	batches []packedBatch
	texts   []string       // the packed spans refer to these by place
	places  map[string]int // of the latest texts

	scratch []byte
	flat    FlatDetail
}

type packedBatch struct {
	spans  int
	end    int64 // the latest
	packed []byte
	rare   []rareParts // of the spans that have any, in order
}

// rareParts are the parts of a Detail that have no fixed size, and are kept as they are.
type rareParts struct {
	prompt   *Prompt
	attempts *[]int64
}

// The first byte of a packed span says which of these follow.
const (
	newTrace = 1 << iota
	newParent
	hasDetail
	hasRareParts
)

// maxPlaces bounds the look-up of texts, where every span has a name of its own.
const maxPlaces = 4096

// Add keeps a batch.
func (a *Archive) Add(spans []Span) {
	batch, out, last := packedBatch{spans: len(spans)}, a.scratch[:0], &Span{}
	for i := range spans {
		s, head := &spans[i], len(out)
		out = append(out, 0, byte(s.Stage), byte(s.Kind))
		if s.Trace != last.Trace {
			out[head] |= newTrace
			out = append(out, s.Trace[:]...)
		}
		if s.Parent != last.Parent {
			out[head] |= newParent
			out = binary.AppendUvarint(out, s.Parent)
		}
		out = binary.AppendUvarint(out, s.ID)
		out = appendNumbers(out, s.Start-last.Start, s.End-s.Start, int64(s.Source), int64(s.Sender), int64(s.Service), int64(s.Flags), a.place(s.Name))
		if d := s.Detail; d != nil {
			out[head] |= hasDetail
			out = a.appendDetail(out, d)
			if d.Prompt != nil || d.Attempts != nil {
				out[head] |= hasRareParts
				batch.rare = append(batch.rare, rareParts{d.Prompt, d.Attempts})
			}
		}
		batch.end, last = max(batch.end, s.Closes()), s
	}
	batch.packed = bytes.Clone(out)
	a.batches, a.scratch = append(a.batches, batch), out
}

func (a *Archive) appendDetail(out []byte, d *Detail) []byte {
	out = appendNumbers(out, a.place(d.Model), a.place(d.Server), a.place(d.Error), int64(d.AskedBy), int64(d.AnsweredBy))
	a.flat = FlatDetail{Phases: *d.Phases, Size: *d.Size, Usage: d.Usage, Counts: *d.Counts}
	a.flat.eachCount(func(count *maybe.Int) {
		if count.Known() {
			out = binary.AppendVarint(out, count.N())
		} else {
			out = binary.AppendVarint(out, -1)
		}
	})
	return out
}

func appendNumbers(out []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		out = binary.AppendVarint(out, n)
	}
	return out
}

func (a *Archive) place(text string) int64 {
	place, known := a.places[text]
	if !known {
		if a.places == nil || len(a.places) == maxPlaces {
			a.places = map[string]int{}
		}
		place = len(a.texts)
		a.texts, a.places[text] = append(a.texts, text), place
	}
	return int64(place)
}

// Records unpacks all that was added.
func (a *Archive) Records() Records { return a.RecordsSince(0) }

// RecordsSince unpacks the batches that have a span which ended at or after a time,
// in Unix nanoseconds.
func (a *Archive) RecordsSince(since int64) (records Records) {
	u := unpacker{texts: a.texts}
	for _, batch := range a.batches {
		if batch.end >= since {
			records = append(records, u.batch(batch))
		}
	}
	return records
}

// unpacker reads what Add wrote, in the same order.
type unpacker struct {
	packedBatch // what is left of it
	texts       []string
	flat        FlatDetail
	details     Sharer
}

func (u *unpacker) batch(batch packedBatch) []Span {
	u.packedBatch = batch
	spans := make([]Span, batch.spans)
	var s Span
	for i := range spans {
		head := u.bytes(3)
		follows := head[0]
		s.Stage, s.Kind, s.Detail = work.Stage(head[1]), work.Kind(head[2]), nil
		if follows&newTrace != 0 {
			s.Trace = TraceID(u.bytes(len(s.Trace)))
		}
		if follows&newParent != 0 {
			s.Parent = u.id()
		}
		s.ID = u.id()
		s.Start += u.number()
		s.End, s.Source, s.Sender, s.Service = s.Start+u.number(), uint16(u.number()), uint16(u.number()), uint16(u.number())
		s.Flags, s.Name = Flags(u.number()), u.text()
		if follows&hasDetail != 0 {
			s.Detail = u.detail(s.Stage, follows&hasRareParts != 0)
		}
		spans[i] = s
	}
	return spans
}

func (u *unpacker) detail(stage work.Stage, withRareParts bool) *Detail {
	u.flat = FlatDetail{Labels: Labels{u.text(), u.text(), u.text()}}
	flat := &u.flat
	flat.Links = Links{uint64(u.number()), uint64(u.number())}
	flat.eachCount(func(count *maybe.Int) { *count = maybe.Of(u.number()) })
	if withRareParts {
		flat.Prompt, flat.Attempts, u.rare = u.rare[0].prompt, u.rare[0].attempts, u.rare[1:]
	}
	return u.details.Detail(stage, flat)
}

func (u *unpacker) bytes(n int) (taken []byte) {
	taken, u.packed = u.packed[:n], u.packed[n:]
	return taken
}

func (u *unpacker) id() uint64 {
	id, size := binary.Uvarint(u.packed)
	u.bytes(size)
	return id
}

func (u *unpacker) number() int64 {
	n, size := binary.Varint(u.packed)
	u.bytes(size)
	return n
}

func (u *unpacker) text() string { return u.texts[u.number()] }
