package timeline

import (
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Row is one line of pack_graph.csv.
type Row struct {
	Name  string
	Time  time.Duration // whole microseconds, rounded so that the sums hold
	Bytes maybe.Int
	Files maybe.Int
}

// IsPhase reports whether the row is a part of the wire, and so no stage.
func (r Row) IsPhase() bool { return strings.HasPrefix(r.Name, work.Wire.String()+".") }

// Rows are the stages in order, with the wire's phases after the wire.
type Rows []Row

// Get returns the row with that name, or an empty one.
func (rows Rows) Get(name string) Row {
	for _, row := range rows {
		if row.Name == name {
			return row
		}
	}
	return Row{Name: name}
}

// Stage returns the time that a stage owns.
func (rows Rows) Stage(stage work.Stage) time.Duration { return rows.Get(stage.String()).Time }

// Phase returns the time that a phase of the wire owns.
func (rows Rows) Phase(phase work.Phase) time.Duration { return rows.Get(phase.Row()).Time }

// Wall returns the time from the first span's start to the last span's end.
func (rows Rows) Wall() (wall time.Duration) {
	for _, row := range rows {
		if !row.IsPhase() {
			wall += row.Time
		}
	}
	return wall
}

// Active returns the wall time less idling and waiting on a person.
func (rows Rows) Active() time.Duration {
	return rows.Wall() - rows.Stage(work.Idle) - rows.Stage(work.Wait)
}
