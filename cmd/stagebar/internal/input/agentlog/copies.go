package agentlog

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strconv"
	"unique"
)

// A session that is resumed or forked, and a side question, may begin with a copy of the history.
// Its lines can have new ids and times, so a copy is known by the keys of its replies.

// originals has, for each reply that has been taken, the conversation that it was in.
type originals struct {
	seed          maphash.Seed
	seen, aliases map[uint64]unique.Handle[string]
}

func newOriginals() originals {
	return originals{maphash.MakeSeed(), map[uint64]unique.Handle[string]{}, map[uint64]unique.Handle[string]{}}
}

// find returns the conversation of a reply's original. Two aliases may be equal by chance, and are no match.
func (o *originals) find(r *Reply) (conversation string, isCopy bool) {
	key := maphash.String(o.seed, r.Key)
	from := cmp.Or(o.seen[key], o.aliases[key])
	if r.Alias != "" {
		from = cmp.Or(from, o.seen[maphash.String(o.seed, r.Alias)])
	}
	if r.Key == "" || from == (unique.Handle[string]{}) {
		return "", false
	}
	return from.Value(), true
}

// dropCopies takes the turns of one log, in order, and returns what is new in them. Those after a
// copy go on with the conversation that it came from.
func (o *originals) dropCopies(turns []*Turn) []*Turn {
	goesOn := map[string]string{} // by a conversation's own name
	return slices.DeleteFunc(turns, func(t *Turn) bool {
		own := t.Session
		if t.SubAgent != nil {
			own = cmp.Or(t.SubAgent.ID, own)
		}
		t.key = cmp.Or(t.Replies[0].Key, own+strconv.FormatInt(t.Start, 10))
		copies := map[*Reply]bool{}
		for _, r := range t.Replies {
			if from, isCopy := o.find(r); isCopy {
				copies[r], goesOn[own] = true, from
			}
		}
		t.conversation = cmp.Or(goesOn[own], own)
		if len(copies) > 0 {
			t.without(copies)
		}
		conversation := unique.Make(t.conversation)
		for _, r := range t.Replies {
			o.seen[maphash.String(o.seed, r.Key)] = conversation
			if r.Alias != "" {
				o.aliases[maphash.String(o.seed, r.Alias)] = conversation
			}
		}
		return len(t.Replies) == 0
	})
}

// without removes all up to the last of some replies, which leaves a turn that goes on from a copy.
func (t *Turn) without(copies map[*Reply]bool) {
	kept := len(t.Replies)
	for kept > 0 && !copies[t.Replies[kept-1]] {
		kept--
	}
	t.Replies = t.Replies[kept:]
	if !slices.ContainsFunc(t.Replies, func(r *Reply) bool { return r.Key != "" }) { // Nothing shows these to be new.
		t.Replies = nil
		return
	}
	from := t.Replies[0].Start
	t.Tools = slices.DeleteFunc(t.Tools, func(call *Tool) bool { return !slices.Contains(t.Replies, call.reply) })
	t.parts = slices.DeleteFunc(t.parts, func(p part) bool { return p.Start < from })
	t.readings = nil
	// The main agent's turn keeps its key, and so joins the copy that was read first.
	if t.SubAgent != nil || t.IsCopy {
		t.Start, t.key = from, t.Replies[0].Key+strconv.FormatInt(from, 10)
	}
}
