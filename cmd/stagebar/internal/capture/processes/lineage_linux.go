package processes

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// Lineage returns the ids of the processes from our own child down to the one that has
// connected to us from client. It is empty if that process is not below us.
func Lineage(client netip.AddrPort) []int {
	sockets := socketsOn(client.Port())
	if len(sockets) == 0 {
		return nil
	}
	return findHolder(os.Getpid(), sockets)
}

// socketsOn returns the TCP sockets with that local port, as /proc/PID/fd names them.
func socketsOn(port uint16) (sockets []string) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	v4, _ := fs.NetTCP() // A table that cannot be read names no process.
	v6, _ := fs.NetTCP6()
	for _, socket := range slices.Concat(v4, v6) {
		if socket.LocalPort == uint64(port) {
			sockets = append(sockets, fmt.Sprintf("socket:[%d]", socket.Inode))
		}
	}
	return sockets
}

// findHolder returns the way from below parent to the first process that has one of the sockets open.
func findHolder(parent int, sockets []string) []int {
	for _, child := range childrenOf(parent) {
		if holdsAny(child, sockets) {
			return []int{child}
		}
		if below := findHolder(child, sockets); below != nil {
			return append([]int{child}, below...)
		}
	}
	return nil
}

func childrenOf(pid int) (children []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // The pattern is valid.
	for _, list := range lists {
		text, _ := os.ReadFile(list) // A thread that has ended has none.
		for field := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(field); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}

func holdsAny(pid int, sockets []string) bool {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	files, _ := process.FileDescriptorTargets() // One that has ended has none.
	return slices.ContainsFunc(files, func(file string) bool { return slices.Contains(sockets, file) })
}
