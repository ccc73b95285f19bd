package replica

import "golang.org/x/sys/unix"

// clone makes a file that shares from's blocks until either is written, as APFS can.
func clone(from, to string) error { return unix.Clonefile(from, to, unix.CLONE_NOFOLLOW) }

// flush writes out what the file systems hold in memory. If it cannot, a pass is only noisier.
func flush(string) { _ = unix.Sync() }
