package replica

import (
	"cmp"
	"io"
	"io/fs"

	"golang.org/x/sys/unix"
)

// folderPair is a folder and its copy, held open. For a small file, to walk two long paths
// and to set up package os's files costs more than its bytes do.
type folderPair struct{ from, to int }

// openPair gives a folder that it cannot open the number -1, with which each copy fails.
func openPair(from, to string) (p folderPair) {
	p.from, _ = unix.Open(from, unix.O_PATH|unix.O_CLOEXEC, 0)
	p.to, _ = unix.Open(to, unix.O_PATH|unix.O_CLOEXEC, 0)
	return p
}

func (p folderPair) close() { _, _ = unix.Close(p.from), unix.Close(p.to) }

// copyQuickly reports whether it has copied a file. If not, it leaves none, and the usual way finds out why.
func (p folderPair) copyQuickly(info fs.FileInfo) bool {
	in, err := unix.Openat(p.from, info.Name(), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(in) }()
	out, err := unix.Openat(p.to, info.Name(), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return false
	}
	// One byte more is asked for, to notice a file that has grown.
	if n, _ := unix.Sendfile(out, in, nil, int(min(info.Size()+1, 1<<30))); int64(n) != info.Size() {
		err = io.ErrShortWrite
	}
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(info.ModTime().UnixNano())}
	err = cmp.Or(err, unix.Fchmod(out, uint32(info.Mode().Perm())), unix.Close(out),
		unix.UtimesNanoAt(p.to, info.Name(), times, 0))
	if err != nil {
		_ = unix.Unlinkat(p.to, info.Name(), 0) // If it stays, the usual way reports it.
	}
	return err == nil
}
