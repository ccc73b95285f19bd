package replica

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// clone makes a file that shares from's blocks until either is written, as Btrfs and XFS can.
// If it fails, it leaves no file.
func clone(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = cmp.Or(unix.IoctlFileClone(int(out.Fd()), int(in.Fd())), out.Close()); err != nil {
		_ = os.Remove(to) // If it stays, the plain copy reports it.
	}
	return err
}

// flush writes out what dir's file system holds in memory. If it cannot, a pass is only noisier.
func flush(dir string) {
	if file, err := os.Open(dir); err == nil {
		_ = unix.Syncfs(int(file.Fd()))
		_ = file.Close()
	}
}
