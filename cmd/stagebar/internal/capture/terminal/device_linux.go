package terminal

import (
	"errors"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

const getMode = unix.TCGETS

// readerProbe finds a process that is waiting for a line. Linux lets one reader at a
// time into a terminal, and turns away a second that will not wait (n_tty_read). So a
// read of no bytes fails exactly while another is under way, and takes no input.
type readerProbe struct{ fd int }

func newReaderProbe(input int) readerProbe {
	// It is opened again, since the command shares the flags of our own descriptor.
	fd, _ := unix.Open("/proc/self/fd/"+strconv.Itoa(input), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	return readerProbe{fd} // On a failure it is -1, and finds no reader.
}

func (p readerProbe) close() { _ = unix.Close(p.fd) }

func (p readerProbe) isWaiting() bool {
	// If the job has just gone into the background, a read would stop it, unless SIGTTIN is blocked.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var blocked, before unix.Sigset_t
	blocked.Val[0] = 1 << (unix.SIGTTIN - 1)
	if unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before) != nil {
		return false
	}
	_, err := unix.Read(p.fd, nil)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) // It has just worked.
	return errors.Is(err, unix.EAGAIN)
}
