package processes

import (
	"path"
	"slices"
	"strings"
	"time"
)

// Period is a stretch of time.
type Period struct{ Start, End time.Time }

// Length returns how long it lasted.
func (p Period) Length() time.Duration { return p.End.Sub(p.Start) }

func (p Period) holds(other Period) bool {
	return !other.Start.Before(p.Start) && !other.End.After(p.End)
}

// Tree is every process that was seen below a command.
type Tree struct {
	root *process
	// Cut says that the later ones were not followed, as there were more than [MaxProcesses] or the watcher failed.
	Cut bool
	// Survivors are the ids of those that were alive when the command had ended.
	Survivors []int
}

// process is what was seen of one process.
type process struct {
	program
	Period
	seen     time.Time // when it was last known to be alive; its End is an estimate
	children []*process

	forked      bool // it has not called exec, so it is still a copy of its parent
	relaunched  bool // it is its parent's program again, with the same arguments
	sharesStdio bool // it has the command's own input or output
	hook        bool
	callsModel  bool
	listensFrom time.Time // zero unless it was seen to listen on a port

	ownCPU    time.Duration
	reapedCPU time.Duration // of the children that it has waited for, seen or not
	running   time.Duration // between the samples that found it running
	busy      []stretch
}

// stretch is a time in which a process computed.
type stretch struct {
	Period
	cpu time.Duration
}

const (
	// A pause shorter than this, as for the disk, does not end a stretch.
	longestPause = 4 * Interval
	// A stretch shorter than this is an idle program's timer, or one tick of CPU
	// time that it took a long while to gather.
	shortestStretch = 30 * time.Millisecond
)

// computed notes that the process used the CPU during a period.
func (p *process) computed(during Period, cpu time.Duration) {
	if len(p.busy) > 0 {
		last := &p.busy[len(p.busy)-1]
		if during.Start.Sub(last.End) < longestPause {
			last.End, last.cpu = during.End, last.cpu+cpu
			return
		}
		if last.isNoise() {
			p.busy = p.busy[:len(p.busy)-1]
		}
	}
	p.busy = append(p.busy, stretch{during, cpu})
}

func (s stretch) isNoise() bool { return s.Length() < shortestStretch || s.cpu <= cpuTick }

// cpu returns the CPU time of the process and all below it. The kernel's sum has
// the children that were never seen, and ours those that ended after the last look.
func (p *process) cpu() time.Duration {
	var seen time.Duration
	for _, child := range p.children {
		seen += child.cpu()
	}
	return p.ownCPU + max(p.reapedCPU, seen)
}

// leadsToCaller reports whether the process calls a model, or one below it does.
func (p *process) leadsToCaller() bool {
	return p.callsModel || slices.ContainsFunc(p.children, (*process).leadsToCaller)
}

// sameCommand reports whether two command lines run the same program on the same
// arguments. Gemini CLI starts itself again with more memory, and codex.js starts codex.
func sameCommand(parent, child program, parentArgs, childArgs []string) bool {
	stem := func(p program) string { return strings.TrimSuffix(p.name, path.Ext(p.name)) }
	own := func(p program, args []string) []string {
		at := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(path.Base(arg), stem(p)) })
		return args[at+1:]
	}
	return stem(parent) == stem(child) && slices.Equal(own(parent, parentArgs), own(child, childArgs))
}
