// Package loopback tells this machine's own addresses from all others.
package loopback

import (
	"net/netip"
	"net/url"
	"strings"
)

// Address is where stagebar's servers listen.
const Address = "127.0.0.1"

// Is reports whether a URL's host is a loopback address or "localhost". It resolves no
// names, since a name server could give another answer when the connection is made.
func Is(u *url.URL) bool {
	address, err := netip.ParseAddr(u.Hostname())
	return err == nil && address.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}
