package pagedata

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/overview"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// Turn has the figures of one turn, or of several that are summed up.
type Turn struct {
	Place
	Number int    `json:"number,omitempty"`
	Summed int    `json:"summed,omitempty"` // how many turns it stands for, if it is no single one
	Name   string `json:"name,omitempty"`
	Zone   int    `json:"zone,omitempty"`

	Start    int64     `json:"start"`
	Wall     int64     `json:"wall"`
	Active   int64     `json:"active"`
	Cost     maybe.Int `json:"cost,omitzero"`
	Unpriced int       `json:"unpriced,omitempty"`
	// Input counts the tokens of the calls that say how many were Cached.
	Input  int64  `json:"input,omitempty"`
	Cached int64  `json:"cached,omitempty"`
	Parts  []Part `json:"parts,omitempty"`
	// Evidence has, for each of the run's findings, the length of the rows that it names.
	Evidence []int64 `json:"evidence,omitempty"`

	Rows  int `json:"rows,omitempty"`
	Chunk int `json:"chunk,omitempty"` // that has its rows, from 1; the next has its report
}

// Place is all that turns can be narrowed by.
type Place struct {
	Session int    `json:"session,omitempty"` // in [Index.Sessions], from 1
	Day     string `json:"day"`
	Week    string `json:"week"`
	Project string `json:"project"`
	Agent   string `json:"agent,omitempty"`
	Version string `json:"version"`
}

func (b *builder) describeTurns() {
	owners := newOwnerTable(b)
	b.figures = make([]*Turn, len(b.Turns))
	for i := range b.Turns {
		turn := &b.Turns[i]
		key := func(by overview.By) string { return plain(by.KeyOf(turn, "")) }
		_, zone := time.Unix(0, turn.Start).Zone()
		t := &Turn{
			Place: Place{
				Day: key(overview.ByDay), Week: key(overview.ByWeek), Project: key(overview.ByProject),
				Agent: plain(turn.Agent), Version: key(overview.ByVersion),
			},
			Number: turn.Number, Name: plain(turn.Name), Zone: zone,
			Start: offset(turn.Start, b.Start), Wall: int64(turn.Wall()), Active: int64(turn.Active()), Cost: turn.Cost,
		}
		eachOwner(timeline.Analyze(b.spans[i]), func(o Owner, length time.Duration, count int) {
			t.Parts = addPart(t.Parts, Part{Owner: owners.place(o), Time: int64(length), Count: count})
		})
		t.Evidence = lengthsOf(inProject(b.evidence, turn.Project), b.Turn(int32(i)))
		b.figures[i] = t
	}
	for _, c := range b.Calls {
		if c.Kind != work.ModelCall {
			continue
		}
		t, facts := b.figures[c.Turn], c.Facts()
		t.Parts = addPart(t.Parts, Part{Owner: owners.place(payerOf(c)), Cost: c.Cost.N()})
		if c.CostsMore() {
			t.Unpriced++
		}
		if facts.CachedTokens.Known() {
			t.Input, t.Cached = t.Input+facts.InputTokens.N(), t.Cached+min(facts.CachedTokens.N(), facts.InputTokens.N())
		}
	}
	if owners.isFull {
		b.summarised("Only the %s models, tools and commands with the most time are named; the rest are %s.",
			words.Number(b.limits.Owners), others)
	}
}

func (b *builder) summarised(format, first, second string) {
	b.index.Summarised = append(b.index.Summarised, fmt.Sprintf(format, first, second))
}

// listTurns puts the turns into the index, and returns those that are there one by one: first those
// in which a finding names a call, and then the slowest. Those beyond the limit are summed up by their place.
func (b *builder) listTurns() (listed []int) {
	isListed := make([]bool, len(b.Turns))
	slowest := b.TurnsByTime()
	slices.Reverse(slowest)
	for _, turn := range append(b.namedTurns(), slowest...) {
		if !isListed[turn] && len(listed) < b.limits.Turns {
			isListed[turn], listed = true, append(listed, turn)
		}
	}
	for i := range b.Turns {
		if turn := &b.Turns[i]; isListed[i] && turn.Session != "" && b.sessionOf[turn.Session] == 0 {
			b.index.Sessions = append(b.index.Sessions, Session{
				ID: plain(turn.Session), Title: plain(b.Titles[turn.Session]), Resume: overview.Resume(b.Run.Run, turn),
			})
			b.sessionOf[turn.Session] = len(b.index.Sessions)
		}
	}
	sums := map[Place]*Turn{}
	for i, t := range b.figures {
		t.Session = b.sessionOf[b.Turns[i].Session]
		switch {
		case isListed[i]:
			b.index.Turns = append(b.index.Turns, t)
		case sums[t.Place] == nil:
			t.Number, t.Name, t.Summed = 0, "", 1
			sums[t.Place], b.index.Turns = t, append(b.index.Turns, t)
		default:
			sums[t.Place].add(t)
		}
	}
	if len(sums) > 0 {
		b.summarised("Only the slowest %s of %s are listed, with their sessions. "+
			"The others count in every sum of time and money.",
			words.Number(len(listed)), words.Count(len(b.Turns), "turn"))
	}
	return listed
}

func (t *Turn) add(other *Turn) {
	t.Summed, t.Wall = t.Summed+1, max(t.Wall, other.Start+other.Wall-t.Start)
	t.Active, t.Cost, t.Unpriced = t.Active+other.Active, t.Cost.Plus(other.Cost), t.Unpriced+other.Unpriced
	t.Input, t.Cached = t.Input+other.Input, t.Cached+other.Cached
	for _, p := range other.Parts {
		t.Parts = addPart(t.Parts, p)
	}
	for i, length := range other.Evidence {
		t.Evidence[i] += length
	}
}

// bySession orders turns, which are by importance, so that a session's turns follow its first. The first few
// stay where they are, so that one long session cannot crowd them out.
func (b *builder) bySession(turns []int) []int {
	const first = 200
	rank := make([]int, len(b.Turns))
	ofSession := map[string]int{}
	for place, turn := range turns {
		session := b.Turns[turn].Session
		if _, seen := ofSession[session]; !seen {
			ofSession[session] = place
		}
		if rank[turn] = place; place >= first && session != "" {
			rank[turn] = first + ofSession[session]
		}
	}
	return slices.SortedStableFunc(slices.Values(turns), func(x, y int) int { return cmp.Compare(rank[x], rank[y]) })
}
