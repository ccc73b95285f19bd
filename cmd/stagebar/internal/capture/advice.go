package capture

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
	"github.com/stagebar/stagebar/internal/words"
)

// mostPassed bounds the hosts that are counted.
const mostPassed = 256

// passed counts the bytes that the command sent past the gate unread, by HOST:PORT. They are kept only
// in memory, for [Session.Advice].
type passed struct {
	mu     sync.Mutex
	counts map[string]int64
}

func (p *passed) add(address string, sent int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.counts == nil {
		p.counts = map[string]int64{}
	}
	if _, known := p.counts[address]; known || len(p.counts) < mostPassed {
		p.counts[address] += sent
	}
}

// busiest returns the addresses. The first got the most, as a model does of prompts.
func (p *passed) busiest() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.SortedFunc(maps.Keys(p.counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(p.counts[b], p.counts[a]), cmp.Compare(a, b))
	})
}

// Openings says which hosts are read, in one line, and then which base URL each fixed port stands for.
func (s *Session) Openings() (lines []string) {
	if preset := s.config.Preset; len(preset.Hosts) > 0 {
		var read []string
		for _, host := range preset.NamedHosts {
			read = append(read, host.String())
		}
		if preset.ReadsKnownHosts {
			var providers []string
			for _, p := range proxy.Providers {
				providers = append(providers, p.Name)
			}
			read = append(read, "the model hosts of "+strings.Join(providers, ", "))
		}
		lines = append(lines, "through HTTPS_PROXY, reading "+strings.Join(read, ", ")+"; any other host passes unread")
	}
	for _, route := range s.config.Routes {
		if route.Listen != "" {
			lines = append(lines, fmt.Sprintf("http://%s stands for %s://%s: give the agent its base URL with that beginning",
				route.Listen, route.Upstream.Scheme, route.Upstream.Host))
		}
	}
	return lines
}

// Advice says what to try next if no model call came through a proxy, and is otherwise empty. It
// can name hosts that were not read, so it is for the terminal and never for the run folder.
func (s *Session) Advice() string {
	preset := s.config.Preset
	if len(s.proxies.ports) == 0 || s.calls.sawModel.Load() {
		return ""
	}
	const none = "no model call came through the proxy. "
	for _, route := range s.config.Routes {
		if route.Listen != "" && !s.evidence.requests.Load() {
			return none + "In the agent's settings, begin the base URL with http://" + route.Listen
		}
	}
	if s.proxies.gate == nil {
		return ""
	}
	var others []string // as they stand in a URL
	for _, address := range s.passed.busiest() {
		if _, isRead := preset.Hosts.Find(address); !isRead {
			others = append(others, strings.TrimSuffix(address, ":443"))
		}
	}
	var next []string
	if len(others) > 0 {
		next = append(next, fmt.Sprintf(
			"The command connected to %s. If its model is there, name the host: --proxy https://%s",
			words.List(others, 5), others[0]))
	}
	if exempt := slices.IndexFunc(preset.Hosts, preset.Network.Exempts); exempt >= 0 {
		next = append(next, fmt.Sprintf("Clients pass by HTTPS_PROXY for %s, which is in your NO_PROXY or on loopback",
			preset.Hosts[exempt]))
	}
	name := presets.BaseURLVariable()
	isRouted := func(route proxy.Route) bool { return route.Variable == name }
	if name != "" && !slices.ContainsFunc(slices.Concat(s.config.Routes, preset.Routes), isRouted) {
		next = append(next, fmt.Sprintf(`If it ignores HTTPS_PROXY, try --proxy %s="$%[1]s"`, name))
	} else {
		next = append(next, "If it ignores HTTPS_PROXY, or its model is on this machine, try --proxy VAR=URL with the "+
			"variable that has its base URL, or put a fixed port in its settings with --proxy 127.0.0.1:4141=URL")
	}
	return none + strings.Join(next, ". ")
}
