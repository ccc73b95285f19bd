package processes

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stagebar/stagebar/internal/instrument/clock"
)

const (
	// Where more ids than this were given out between two looks, listing /proc costs
	// less than trying each.
	mostTries = 256
	// Every so many looks /proc is listed anyway, for a process that the tries missed.
	listEvery = 100
	// Only this much is read of a command line, and of an environment.
	maxCommandLine = 16 << 10
	maxEnvironment = 256 << 10
	// The proxy and the receiver need file descriptors too, or the agent's calls stall. So we
	// keep no more than this many files open, nor more than one in so many of those allowed.
	mostOpen  = 256
	openShare = 8
)

// proc reads Linux's /proc. It keeps files open and parses only what it needs:
// a library that opens and scans whole files takes several times as long (see
// BenchmarkStatus), which is too much at fifty looks a second.
type proc struct {
	loadavg *os.File
	boot    time.Time
	lastID  int
	missed  []int // ids that the last look tried
	listed  map[int]bool
	looks   int
	spare   int // how many more files may be kept open
	buffer  [maxEnvironment]byte
}

func openSystem() (system, error) {
	// In a PID namespace that has kept the outer /proc, the ids there are not ours.
	self, err := os.Readlink("/proc/self")
	if err != nil || self != strconv.Itoa(os.Getpid()) {
		return nil, errors.New("/proc is missing, or belongs to another PID namespace")
	}
	var uptime unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime); err != nil {
		return nil, err
	}
	p := &proc{boot: clock.Now().Add(-time.Duration(uptime.Nano()))}
	var files unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &files) == nil {
		p.spare = int(min(files.Cur/openShare, mostOpen))
	}
	p.loadavg, _ = os.Open("/proc/loadavg") // Without it, each look lists /proc.
	p.lastID = p.newestID()
	p.list()
	return p, nil
}

func (p *proc) close() { _ = p.loadavg.Close() }

// newestID returns the id that the kernel gave out last, or 0 in a sandbox that does not say.
func (p *proc) newestID() int {
	if p.loadavg == nil {
		return 0
	}
	n, _ := unix.Pread(int(p.loadavg.Fd()), p.buffer[:], 0)
	line := bytes.TrimSpace(p.buffer[:max(n, 0)])
	id, _ := strconv.Atoi(string(line[bytes.LastIndexByte(line, ' ')+1:]))
	return id
}

// newcomers uses that ids are given out in order, so a quiet machine costs one read.
func (p *proc) newcomers() []int {
	from, to := p.lastID, p.newestID()
	// An id is given out a moment before its process appears, so each gets a second try.
	ids := p.missed
	p.lastID, p.missed = to, nil
	p.looks++
	if to == 0 || to < from || to-from > mostTries || p.looks%listEvery == 0 {
		return p.list()
	}
	for id := from + 1; id <= to; id++ {
		ids = append(ids, id)
	}
	p.missed = slices.Clone(ids[len(ids)-(to-from):])
	return ids
}

// list returns the processes that were not in the last listing.
func (p *proc) list() (added []int) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0) // Those that were read still count.
	listed := make(map[int]bool, len(names))
	for _, name := range names {
		id, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		listed[id] = true
		if !p.listed[id] {
			added = append(added, id)
		}
	}
	p.listed = listed
	return added
}

func (p *proc) open(pid int) (handle, status) {
	h := &procHandle{proc: p, pid: pid, dir: "/proc/" + strconv.Itoa(pid) + "/", stat: notOpen}
	if p.spare > 0 {
		stat, err := unix.Open(h.dir+"stat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return nil, status{}
		}
		h.stat = stat
		p.spare--
	}
	status, alive := h.status()
	if !alive {
		h.close()
		return nil, status
	}
	h.started = status.started
	return h, status
}

const notOpen = -1

type procHandle struct {
	proc    *proc
	pid     int
	dir     string
	stat    int             // or notOpen, and then it is opened for each read
	started time.Time       // tells the process from a later one with its id
	sockets map[string]bool // those that it had when last asked whether it listens
}

func (h *procHandle) close() {
	if h.stat != notOpen {
		_ = unix.Close(h.stat)
		h.proc.spare++
	}
}

// exists sends no signal: the number 0 only asks whether one could be sent.
func (h *procHandle) exists() bool { return unix.Kill(h.pid, 0) == nil }

func (h *procHandle) status() (status, bool) {
	if h.stat == notOpen {
		now, alive := parseStat(h.read("stat", maxCommandLine), h.proc.boot)
		return now, alive && (h.started.IsZero() || now.started.Equal(h.started))
	}
	n, err := unix.Pread(h.stat, h.proc.buffer[:], 0)
	if err != nil {
		return status{}, false
	}
	return parseStat(h.proc.buffer[:n], h.proc.boot)
}

// The fields of /proc/PID/stat, numbered as in proc_pid_stat(5).
const (
	fieldState      = 3
	fieldParent     = 4
	fieldFlags      = 9
	fieldUserTime   = 14
	fieldSystemTime = 15
	fieldReapedUser = 16
	fieldReapedSys  = 17
	fieldThreads    = 20
	fieldStart      = 22
	fieldCodeStart  = 26
	fieldStackStart = 28
	fieldExitSignal = 38

	flagForkedWithoutExec = 0x40 // PF_FORKNOEXEC
)

// parseStat reads a line of /proc/PID/stat. A thread, or a process that has ended, is not alive.
func parseStat(line []byte, boot time.Time) (s status, alive bool) {
	// The name stands in brackets, and may hold spaces and brackets itself.
	left, right := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	if left < 0 || right < left {
		return status{}, false
	}
	var fields [fieldExitSignal + 1][]byte
	next := fieldState
	for field := range bytes.FieldsSeq(line[right+1:]) {
		if next == len(fields) {
			break
		}
		fields[next] = field
		next++
	}
	number := func(field int) uint64 {
		n, _ := strconv.ParseUint(string(fields[field]), 10, 64)
		return n
	}
	ticks := func(field int) time.Duration { return time.Duration(number(field)) * cpuTick }
	state := string(fields[fieldState])
	isThread := string(fields[fieldExitSignal]) == "-1"
	// A process whose first thread has left is shown as a zombie while the others go on.
	ended := state == "X" || state == "Z" && number(fieldThreads) <= 1
	return status{
		parent:    int(number(fieldParent)),
		comm:      string(line[left+1 : right]),
		image:     number(fieldCodeStart) ^ number(fieldStackStart),
		started:   boot.Add(ticks(fieldStart)),
		ownCPU:    ticks(fieldUserTime) + ticks(fieldSystemTime),
		reapedCPU: ticks(fieldReapedUser) + ticks(fieldReapedSys),
		running:   state == "R" || state == "D", // D is a wait for the disk.
		forked:    number(fieldFlags)&flagForkedWithoutExec != 0,
	}, next == len(fields) && !isThread && !ended
}

// read returns the start of one of the process's files. It is valid until the next read.
func (h *procHandle) read(name string, most int) []byte {
	file, err := unix.Open(h.dir+name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = unix.Close(file) }()
	n, _ := unix.Read(file, h.proc.buffer[:most])
	return h.proc.buffer[:max(n, 0)]
}

func (h *procHandle) args() []string {
	line := bytes.TrimRight(h.read("cmdline", maxCommandLine), "\x00")
	if len(line) == 0 {
		return nil
	}
	return strings.Split(string(line), "\x00")
}

func (h *procHandle) executable() string {
	path, _ := os.Readlink(h.dir + "exe")
	return path
}

func (h *procHandle) hasVariable(names []string) bool {
	for pair := range bytes.SplitSeq(h.read("environ", maxEnvironment), []byte{0}) {
		name, _, _ := bytes.Cut(pair, []byte("="))
		if slices.Contains(names, string(name)) {
			return true
		}
	}
	return false
}

func (h *procHandle) stdio() (in, out string) {
	in, _ = os.Readlink(h.dir + "fd/0") // One that is closed or hidden is like no other.
	out, _ = os.Readlink(h.dir + "fd/1")
	return in, out
}
