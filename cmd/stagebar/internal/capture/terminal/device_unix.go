//go:build linux || darwin

package terminal

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// device is the terminal that is the command's input.
type device struct {
	fd     int
	reader readerProbe
	// leftRaw says that it has been raw since before the command, which then is not the cause.
	leftRaw bool
}

func open(input *os.File) *device {
	d := &device{fd: int(input.Fd())}
	d.reader, d.leftRaw = newReaderProbe(d.fd), d.inForeground() && d.isRaw()
	return d
}

func (d *device) close() { d.reader.close() }

func (d *device) awaitsInput() bool {
	if !d.inForeground() { // The mode is then the shell's, or another job's.
		return false
	}
	if d.isRaw() {
		return !d.leftRaw
	}
	d.leftRaw = false
	return d.reader.isWaiting()
}

func (d *device) isRaw() bool {
	mode, err := unix.IoctlGetTermios(d.fd, getMode)
	return err == nil && mode.Lflag&unix.ICANON == 0
}

// inForeground is also true of a terminal that is not the controlling one, and so has no jobs.
func (d *device) inForeground() bool {
	group, err := unix.IoctlGetInt(d.fd, unix.TIOCGPGRP)
	return err != nil || group == syscall.Getpgrp()
}
