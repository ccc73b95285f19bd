package proxy

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const httpsPort = "443"

// Host is a server whose requests are read on their way through HTTPS_PROXY.
type Host struct {
	// Name may begin with "*.", which stands for one label.
	Name, Port string
	// Paths, if there are any, begin the requests that are measured. The host's others, such as
	// those of a login or of usage statistics, are passed on unrecorded.
	Paths []string
}

var hostName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// ParseHost reads https://HOST[:PORT], and passes over a path. Its error does not quote the text.
func ParseHost(text string) (Host, error) {
	u, err := url.Parse(text)
	if err == nil && u.Scheme == "https" {
		name := strings.ToLower(u.Hostname())
		port, portErr := strconv.ParseUint(cmp.Or(u.Port(), httpsPort), 10, 16)
		ip, ipErr := netip.ParseAddr(name)
		if portErr == nil && port > 0 && (ipErr == nil && ip.Zone() == "" || hostName.MatchString(name)) {
			return Host{Name: name, Port: strconv.FormatUint(port, 10)}, nil
		}
	}
	return Host{}, errors.New("--proxy takes https://HOST[:PORT], such as https://gateway.example.com")
}

// String returns the host as it stands in a URL.
func (h Host) String() string {
	return strings.TrimSuffix(net.JoinHostPort(h.Name, h.Port), ":"+httpsPort)
}

func (h Host) is(name, port string) bool {
	if parent, isWild := strings.CutPrefix(h.Name, "*."); isWild {
		_, rest, _ := strings.Cut(name, ".")
		return port == h.Port && rest == parent
	}
	return port == h.Port && name == h.Name
}

func (h Host) measures(path string) bool {
	begins := func(start string) bool { return strings.HasPrefix(path, start) }
	return h.Paths == nil || slices.ContainsFunc(h.Paths, begins)
}

// Hosts are several, of which the first that fits counts.
type Hosts []Host

// Find returns the host that HOST:PORT belongs to.
func (all Hosts) Find(address string) (Host, bool) {
	name, port, _ := net.SplitHostPort(strings.ToLower(address)) // What is no address fits no host.
	if at := slices.IndexFunc(all, func(h Host) bool { return h.is(name, port) }); at >= 0 {
		return all[at], true
	}
	return Host{}, false
}

// With returns the hosts and those of more that they lack.
func (all Hosts) With(more ...Host) Hosts {
	all = slices.Clip(all)
	for _, h := range more {
		if _, has := all.Find(net.JoinHostPort(h.Name, h.Port)); !has {
			all = append(all, h)
		}
	}
	return all
}

// Names returns the names that a certificate for the hosts needs.
func (all Hosts) Names() (names []string) {
	for _, h := range all {
		names = append(names, h.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
