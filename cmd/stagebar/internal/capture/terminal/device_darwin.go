package terminal

import "golang.org/x/sys/unix"

const getMode = unix.TIOCGETA

// readerProbe finds nothing: macOS does not say who is waiting for a line.
type readerProbe struct{}

func newReaderProbe(int) readerProbe { return readerProbe{} }
func (readerProbe) close()           {}
func (readerProbe) isWaiting() bool  { return false }
