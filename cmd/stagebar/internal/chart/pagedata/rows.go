package pagedata

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/chart/outline"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/overview"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/words"
)

// mostDepth bounds the indent of a row.
const mostDepth = 16

// Rows are those of a turn's timeline.
type Rows struct {
	Rows    []Row `json:"rows,omitempty"`
	Omitted int   `json:"omitted,omitempty"` // the shortest, beyond [Limits]
}

// Row is an [outline.Row] for the script. Its start counts from that of its turn.
type Row struct {
	Kind    outline.Kind  `json:"kind"`
	Number  int32         `json:"number"`
	Name    string        `json:"name"`
	Command string        `json:"command,omitempty"`
	Status  string        `json:"status,omitempty"`
	IsBad   bool          `json:"isBad,omitempty"`
	Depth   int           `json:"depth,omitempty"`
	Share   overview.Kind `json:"share,omitempty"` // of its time
	Rank    maybe.Int     `json:"rank,omitzero"`   // if it owns any
	// IsUnawaited marks a process that owns nothing, and IsMain a model call of the main conversation.
	IsUnawaited bool `json:"isUnawaited,omitempty"`
	IsMain      bool `json:"isMain,omitempty"`

	Start  int64 `json:"start"`
	Length int64 `json:"length"`           // its own time
	Paused int64 `json:"paused,omitempty"` // the rest, up to its end
	// Slack is the part of its length for which the turn was not waiting for it.
	Slack  int64   `json:"slack,omitempty"`
	Phases []Phase `json:"phases,omitempty"`

	First    maybe.Int   `json:"first,omitzero"`  // the first token, from its start
	Usage    []maybe.Int `json:"usage,omitempty"` // as in [Index.Figures]
	Bytes    maybe.Int   `json:"bytes,omitzero"`  // of the prompt
	Cost     maybe.Int   `json:"cost,omitzero"`
	Miss     string      `json:"miss,omitempty"` // why the cache missed
	Details  [][2]string `json:"details,omitempty"`
	Evidence [3]uint32   `json:"evidence,omitzero"` // a bit for each finding that names it, by [scopes]
}

// Phase is a stretch of a request, which begins as the last one ends.
type Phase struct {
	Name   string `json:"name"`
	Length int64  `json:"length"`
}

func (b *builder) describeRows(rows []*outline.Row, origin int64, found scopes) Rows {
	kept := b.longest(rows, found)
	described := Rows{Omitted: len(rows) - len(kept)}
	for _, row := range kept {
		r := b.describeRow(row, origin)
		for scope, all := range found {
			r.Evidence[scope] = bitsOf(all, row)
		}
		described.Rows = append(described.Rows, r)
	}
	return described
}

// longest keeps as many rows as the limit allows, and any call that a finding's text names.
func (b *builder) longest(rows []*outline.Row, found scopes) []*outline.Row {
	if len(rows) <= b.limits.Rows {
		return rows
	}
	kept := map[*outline.Row]bool{}
	byLength := func(x, y *outline.Row) int { return cmp.Compare(y.Interval.Length(), x.Interval.Length()) }
	for _, row := range slices.SortedStableFunc(slices.Values(rows), byLength)[:b.limits.Rows] {
		kept[row] = true
	}
	all := slices.Concat(found[:]...)
	return slices.DeleteFunc(slices.Clone(rows), func(row *outline.Row) bool {
		isNamed := slices.ContainsFunc(all, func(e evidence) bool { return e.first == row.Call && e.calls[row.Call] })
		return !kept[row] && !isNamed
	})
}

func (b *builder) describeRow(row *outline.Row, origin int64) Row {
	r := Row{
		Kind: row.Kind, Number: row.Number, Name: plain(row.Name), Command: plain(row.Command()),
		Depth: min(row.Depth, mostDepth), Start: offset(row.Start, origin), Length: row.Length(),
		Paused: row.Interval.Length() - row.Length(), Slack: max(row.Length()-row.Held, 0),
	}
	if rank, owns := row.Rank(); owns {
		r.Rank = maybe.Of(rank)
	}
	if row.Stage != work.NoStage {
		var command string
		if row.Node != nil {
			command = timeline.CommandOf(row.Node)
		}
		r.Share = kindOf(row.Stage, row.Owner, command)
	}
	switch {
	case row.Call != tree.None:
		b.describeCall(&r, row.Call)
	case row.SubAgent != nil:
		r.Usage, r.Cost = usageOf(row.SubAgent.Usage), row.SubAgent.Cost
		r.detail("model calls", maybe.Of(row.SubAgent.Calls), document.Number)
		r.detail("alone held the turn up for", maybe.Of(row.SubAgent.HeldUp), document.Time)
	case row.Kind == outline.Process:
		r.IsUnawaited = row.Node.Has(span.Unawaited)
		r.Status = statusOf(row.Node)
		r.detail("CPU", row.Node.Facts().CPU, document.Time)
	case row.Node != nil:
		r.Status, r.IsBad = statusOf(row.Node), row.Node.Has(span.Failed|span.Unfinished)
		r.detail("bytes", row.Node.Facts().Bytes, showBytes)
		r.detail("files", row.Node.Facts().Files, document.Number)
	}
	return r
}

// statusOf is for a node that is no call.
func statusOf(n *tree.Node) string {
	switch {
	case n.Has(span.Unawaited) && !n.Has(span.Hook): // A hook's time is that of the row above.
		return "not waited for"
	case n.Has(span.Sampled):
		return "sampled"
	}
	return plain(document.Status(timeline.Call{Node: n}))
}

// statusOfCall begins with the status of calls.csv, and adds what else the text says.
func statusOfCall(c timeline.Call) string {
	status, more := c.Status(), document.Status(c)
	switch {
	case more != "" && more != status && more != names.ErrorOther:
		return status + ", " + plain(more)
	case c.Has(span.MayHaveWaited):
		return status + ", may include an approval"
	}
	return status
}

func (b *builder) describeCall(r *Row, call int32) {
	c := b.Calls[call]
	facts := c.Facts()
	r.Status, r.IsBad = statusOfCall(c), c.Has(span.Failed|span.Unfinished)
	r.First, r.Usage, r.Cost, r.Miss = facts.Until(work.FirstToken), usageOf(facts.Usage), c.Cost, plain(b.misses[call])
	r.IsMain = c.Kind == work.ModelCall && !b.IsSubAgents(c) && !c.Has(span.Aside|span.Embeds)
	if stretches := c.Stretches(nil); len(stretches) > 1 || len(stretches) == 1 && stretches[0].Phase != work.Unphased {
		for _, s := range stretches {
			r.Phases = append(r.Phases, Phase{s.Phase.String(), offset(s.End, s.Start)})
		}
	}
	for phase := range work.FirstByte {
		if facts.Phases[phase].N() >= int64(time.Millisecond) {
			r.detail(phase.String(), facts.Phases[phase], document.Time)
		}
	}
	r.detail("first byte", facts.Until(work.FirstByte), document.Time)
	r.detail("stream", facts.Phases[work.Stream], document.Time)
	r.detail("longest silence", facts.LongestGap, document.Time)
	r.detail("thinking", facts.Thinking, document.Time)
	r.detail("by the server's clock", facts.ServerTime, document.Time)
	r.detail("sent", facts.BytesOut, showBytes)
	r.detail("received", facts.BytesIn, showBytes)
	if c.Attempt > 1 {
		r.detail("attempt", maybe.Of(c.Attempt), document.Number)
	}
	var broke string
	if facts.Prompt != nil {
		r.Bytes, broke = facts.Prompt.Bytes, facts.Prompt.Break
	}
	for _, pair := range [][2]string{{"prompt break", broke}, {"model", facts.Model}, {"server", facts.Server}} {
		if text := plain(pair[1]); text != "" && text != r.Name {
			r.Details = append(r.Details, [2]string{pair[0], text})
		}
	}
}

func (r *Row) detail(label string, value maybe.Int, show func(maybe.Int) string) {
	if value.Known() {
		r.Details = append(r.Details, [2]string{label, show(value)})
	}
}

func showBytes(n maybe.Int) string { return words.Bytes(n.N()) }

func usageOf(usage work.Usage) (figures []maybe.Int) {
	if usage == (work.Usage{}) {
		return nil
	}
	for _, figure := range work.Figures {
		figures = append(figures, figure.Of(usage))
	}
	return figures
}
