//go:build !linux

package processes

import (
	"errors"
	"net/netip"
	"runtime"
)

func openSystem() (system, error) {
	return nil, errors.New("that needs Linux, and this is " + runtime.GOOS)
}

// Lineage would return the processes down to the one that has connected to us. That needs Linux.
func Lineage(netip.AddrPort) []int { return nil }
