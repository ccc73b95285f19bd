package processes

import (
	"time"

	"github.com/stagebar/stagebar/internal/model/command"
)

// Life is the time in which one program below the command was seen, at whatever depth.
type Life struct {
	Name string
	// Start is known to an [Interval]. Seen is when it was last known to be alive.
	Start, Seen time.Time
	// Outlived says that it was still alive when the command had ended.
	Outlived bool
}

// Lives returns every program but shells and wrappers, each before those that it started.
func (t *Tree) Lives() (lives []Life) {
	var below func(*process)
	below = func(parent *process) {
		for _, p := range parent.children {
			if !p.forked && p.kind != command.Shell && p.kind != command.Wrapper {
				lives = append(lives, Life{p.name, p.Start, p.seen, p.seen.Equal(t.root.End)})
			}
			below(p)
		}
	}
	if t.root != nil {
		below(t.root)
	}
	return lives
}
