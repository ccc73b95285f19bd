package processes

import (
	"bytes"
	"os"
	"slices"
)

// Heirs are the processes that have inherited a command's environment. They are found by that
// and not by their parents, since a daemon leaves its own.
type Heirs struct {
	// Marks are texts of which an heir has one in its environment or its arguments.
	Marks []string
	// Known are heirs that need no mark. A server that gives itself a title overwrites its environment.
	Known []int
}

// Count returns how many are alive, and notes them as known.
func (h *Heirs) Count() int {
	var alive []int
	for pid, text := range startingTexts {
		hasMark := func(mark string) bool { return bytes.Contains(text, []byte(mark)) }
		if pid != os.Getpid() && (slices.Contains(h.Known, pid) || slices.ContainsFunc(h.Marks, hasMark)) {
			alive = append(alive, pid)
		}
	}
	h.Known = alive
	return len(alive)
}
