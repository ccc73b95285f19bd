package processes

import (
	"sync"
	"time"

	"github.com/stagebar/stagebar/internal/instrument/clock"
	"github.com/stagebar/stagebar/internal/model/command"
)

const (
	// Interval is the time between two looks at the processes.
	Interval = 20 * time.Millisecond
	// MaxProcesses is the most that are followed below one command.
	MaxProcesses = 200_000

	// A run shorter than this was seen at most twice.
	sampledBelow = 5 * Interval / 2
	// Each look asks whether an idle process still exists. Its status costs far more, and
	// is read again after a tenth of its age, up to this long.
	idleInterval = 10 * Interval
	idleAgeShare = 10
	// cpuTick is the unit in which the kernel gives CPU time, and a process's start.
	cpuTick = 10 * time.Millisecond
)

// status is one look at a process.
type status struct {
	parent int
	comm   string
	// image changes when the process calls exec.
	image             uint64
	started           time.Time // rounded down to a cpuTick
	ownCPU, reapedCPU time.Duration
	running, forked   bool
}

// system is the operating system's table of processes.
type system interface {
	// newcomers returns the ids that may have appeared since the last call, parents first.
	newcomers() []int
	// open returns a process with its status, or nil if there is none with that id.
	open(pid int) (handle, status)
	close()
}

// handle reads one process. It never reads another that has been given the same id.
type handle interface {
	status() (now status, alive bool)
	// exists is quick, but also true of a process that has ended and not been waited for.
	exists() bool
	args() []string
	// executable returns the path of the file that it runs, or "" if that cannot be read.
	executable() string
	// hasVariable reports whether the process began with one of these in its environment.
	hasVariable(names []string) bool
	// stdio identifies the files that are its input and its output.
	stdio() (in, out string)
	// listens reports whether it has a TCP socket that listens.
	listens() bool
	close()
}

// live is a process that has not been seen to end.
type live struct {
	*process
	handle
	parent      *live
	image       uint64
	args        []string // only to know a relaunch by
	named       bool
	before      status    // the CPU time that it had used before it became this program
	read, due   time.Time // when its status was last read, and is to be next
	socketsRead time.Time
}

// Watcher follows the processes below one command.
type Watcher struct {
	mu            sync.Mutex // for [Watcher.SoFar], against a look
	system        system
	traits        Traits
	tree          Tree
	live          map[int]*live
	callers       map[int]bool // noted since the last look
	count         int
	last          time.Time // of the latest look
	stdin, stdout string    // the command's
	withinHook    bool      // the command is itself run by a hook, so the variables say nothing
	stop, stopped chan struct{}
}

// New returns a watcher, or an error that says why processes cannot be seen here.
// It is to be called before the command starts.
func New(traits Traits) (*Watcher, error) {
	system, err := openSystem()
	if err != nil {
		return nil, err
	}
	return newWatcher(system, traits), nil
}

func newWatcher(system system, traits Traits) *Watcher {
	return &Watcher{
		system: system, traits: traits, live: map[int]*live{}, callers: map[int]bool{},
		last: clock.Now(), stop: make(chan struct{}),
	}
}

// Watch follows the command with that id until [Watcher.Stop].
func (w *Watcher) Watch(pid int) {
	w.begin(pid, clock.Now())
	w.stopped = make(chan struct{})
	go func() {
		defer close(w.stopped)
		// A fault of ours may cost a figure, but must not leave the command without us.
		defer func() { w.tree.Cut = recover() != nil || w.tree.Cut }()
		ticker := time.NewTicker(Interval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				w.look(clock.Now())
			case <-w.stop:
				return
			}
		}
	}()
}

func (w *Watcher) begin(pid int, now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	handle, status := w.system.open(pid)
	if handle == nil {
		return
	}
	w.stdin, w.stdout = handle.stdio()
	w.withinHook = handle.hasVariable(w.traits.HookVariables)
	root := &live{process: &process{Period: Period{Start: w.last}, seen: w.last}, handle: handle, read: w.last}
	w.tree.root, w.live[pid] = root.process, root
	w.update(root, status, now)
}

// Stop returns what was seen. A process that is still alive ends here.
func (w *Watcher) Stop() *Tree {
	close(w.stop)
	if w.stopped != nil {
		<-w.stopped
	}
	return w.finish(clock.Now())
}

// NoteCaller says that the process with that id calls a model.
func (w *Watcher) NoteCaller(pid int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if p := w.live[pid]; p != nil {
		p.callsModel = true
	} else {
		w.callers[pid] = true // The next look may be the first to see it.
	}
}

// SoFar returns the runs as they would be if the command ended now.
func (w *Watcher) SoFar(work Work) []Run {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := clock.Now()
	for _, p := range w.live {
		p.End = now
	}
	return w.tree.Runs(work)
}

func (w *Watcher) finish(end time.Time) *Tree {
	w.mu.Lock()
	defer w.mu.Unlock()
	for pid, p := range w.live {
		// One that ended since the last look is not known to have lasted.
		if _, alive := p.status(); alive {
			p.seen, w.tree.Survivors = end, append(w.tree.Survivors, pid)
		}
		p.End = end
		p.close()
	}
	w.live = nil
	w.system.close()
	return &w.tree
}

// look takes one sample. What changed since the last is dated half-way between the two.
// So a short run counts as one interval when it is seen and as nothing when it is
// missed, and many of them add up to the time that they really took.
func (w *Watcher) look(now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for pid, p := range w.live {
		if now.Before(p.due) && p.exists() {
			p.seen = now
			continue
		}
		if status, alive := p.status(); alive {
			w.update(p, status, now)
			p.noteListening(now)
		} else {
			p.End = halfway(p.seen, now)
			p.close()
			p.parent, p.args = nil, nil
			delete(w.live, pid)
		}
	}
	for _, pid := range w.system.newcomers() {
		if w.live[pid] == nil {
			w.adopt(pid, now)
		}
	}
	w.last = now
	clear(w.callers)
}

func halfway(from, to time.Time) time.Time { return from.Add(to.Sub(from) / 2) }

// adopt begins to follow a process, if its parent is one of ours.
func (w *Watcher) adopt(pid int, now time.Time) {
	handle, status := w.system.open(pid)
	if handle == nil {
		return
	}
	parent := w.live[status.parent]
	if parent == nil || w.count == MaxProcesses {
		w.tree.Cut = w.tree.Cut || parent != nil
		handle.close()
		return
	}
	// The kernel's own start is coarser, and is better only where a look came late.
	start, byKernel := halfway(w.last, now), status.started.Add(cpuTick/2)
	if start.Sub(byKernel).Abs() > Interval && byKernel.Before(now) {
		start = byKernel
	}
	p := &live{process: &process{Period: Period{Start: start}, seen: start}, handle: handle, parent: parent, read: start}
	parent.children, p.callsModel = append(parent.children, p.process), w.callers[pid]
	w.live[pid] = p
	w.count++
	w.update(p, status, now)
}

func (w *Watcher) update(p *live, status status, now time.Time) {
	// A script that ends in "exec sleep 3" keeps its own name.
	keepsName := p.interpreter != "" && p.kind == command.Worker && !p.forked
	execed := p.named && p.image != status.image && !keepsName
	if execed && p.parent != nil && (p.forked || p.kind == command.Shell || p.kind == command.Wrapper) {
		p.handOver(halfway(p.read, now))
	}
	if execed || !p.named {
		w.name(p, status)
	}
	used := status.ownCPU - p.before.ownCPU - p.ownCPU
	p.ownCPU, p.reapedCPU = p.ownCPU+used, status.reapedCPU-p.before.reapedCPU
	if status.running {
		p.running += now.Sub(w.last)
	}
	if status.running || used > 0 {
		// If it was idle when last read, only the CPU time tells how long ago it woke.
		awake := min(now.Sub(p.read), max(used, now.Sub(w.last)))
		p.computed(Period{now.Add(-awake), now}, used)
		p.due = now
	} else {
		p.due = now.Add(min(now.Sub(p.Start)/idleAgeShare, idleInterval) - Interval)
	}
	p.seen, p.read = now, now
}

// handOver notes that a shell or a launcher has turned into the program that it was to run.
// What it did until then, such as reading a profile, is not that program's.
func (p *live) handOver(at time.Time) {
	launcher := *p.process
	launcher.End = at
	p.parent.children = append(p.parent.children, &launcher)
	p.before.ownCPU, p.before.reapedCPU = p.before.ownCPU+p.ownCPU, p.before.reapedCPU+p.reapedCPU
	*p.process = process{program: p.program, Period: Period{Start: at}, seen: at, forked: p.forked}
	p.named = false
}

func (w *Watcher) name(p *live, status status) {
	if status.forked && p.parent != nil {
		p.program, p.args, p.hook = p.parent.program, p.parent.args, p.parent.hook
	} else {
		// In the midst of exec, and of exit, a process has no arguments. The kernel's name
		// then stands in until the next look, unless we have a better one.
		args := p.handle.args()
		if len(args) == 0 && p.named && !p.forked {
			return
		}
		p.program, p.args = w.traits.identify(w.traits.withoutTitle(args, status.comm, p.executable()), status.comm), args
	}
	p.image, p.forked, p.named = status.image, status.forked, len(p.args) > 0
	if p.parent == nil {
		return
	}
	if !p.forked {
		p.relaunched = p.named && sameCommand(p.parent.program, p.program, p.parent.args, p.args)
		p.hook = p.parent.hook || !w.withinHook && p.hasVariable(w.traits.HookVariables)
	}
	if p.parent.sharesStdio || p.parent.process == w.tree.root {
		in, out := p.stdio()
		p.sharesStdio = out != "" && out == w.stdout || in != "" && in == w.stdin && in != "/dev/null"
	}
}
