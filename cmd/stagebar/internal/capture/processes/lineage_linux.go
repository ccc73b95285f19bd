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
	for _, socket := range tcpSockets() {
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

// tcpListen is a socket's state in /proc/net/tcp.
const tcpListen = 10

// listens reports whether the process has a TCP socket that listens. The system's tables cost far
// more than its own list of files, so they are read only for a socket that is new.
func (h *procHandle) listens() bool {
	process, err := procfs.NewProc(h.pid)
	if err != nil {
		return false
	}
	files, _ := process.FileDescriptorTargets() // One that has ended has none.
	files = slices.DeleteFunc(files, func(file string) bool { return !strings.HasPrefix(file, "socket:") })
	known := h.sockets
	h.sockets = map[string]bool{}
	for _, file := range files {
		h.sockets[file] = true
	}
	if !slices.ContainsFunc(files, func(file string) bool { return !known[file] }) {
		return false
	}
	for _, socket := range tcpSockets() {
		if socket.St == tcpListen && h.sockets[fmt.Sprintf("socket:[%d]", socket.Inode)] {
			return true
		}
	}
	return false
}

//nolint:staticcheck // Netlink, which procfs advises, is closed in many sandboxes.
func tcpSockets() procfs.NetTCP {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	v4, _ := fs.NetTCP() // A table that cannot be read names no process.
	v6, _ := fs.NetTCP6()
	return slices.Concat(v4, v6)
}
