//go:build linux || darwin

package replica

import (
	"math"

	"golang.org/x/sys/unix"
)

func sameFileSystem(a, b string) bool {
	var first, second unix.Stat_t
	return unix.Stat(a, &first) == nil && unix.Stat(b, &second) == nil && first.Dev == second.Dev
}

func roomIn(dir string) (free room, known bool) {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return room{}, false
	}
	free = room{int64(disk.Bavail * uint64(disk.Bsize)), int64(min(disk.Ffree, math.MaxInt64))}
	if disk.Files == 0 { // It has no fixed number of them, as Btrfs has not.
		free.files = math.MaxInt64
	}
	return free, true
}
