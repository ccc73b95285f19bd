package capture

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"syscall"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/keeper"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy/authority"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/loopback"
)

// proxies are a session's routes, and its gate if it has one.
type proxies struct {
	ports   []*port
	gate    *proxy.Gate
	tunnels proxy.Tunnels
	// trustFolder has the files by which the command trusts the gate's reader.
	trustFolder string
}

// port is one proxy's listener.
type port struct {
	listener *net.TCPListener
	server   *http.Server
	route    *proxy.Route    // nil for the gate
	follower *proxy.Follower // nil unless the route's server may change
}

const anyPort = loopback.Address + ":0"

func listen(address string, server *http.Server) (*net.TCPListener, error) {
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is in use: choose another port, or stop what has it, "+
			"which may be an earlier run's \"stagebar keep\"", address)
	} else if err != nil {
		return nil, err
	}
	go func() { _ = server.Serve(listener) }() // It returns when the session closes.
	return listener.(*net.TCPListener), nil
}

// serveRoutes returns the URL by which the command is to reach each route.
func (s *Session) serveRoutes(routes []proxy.Route) (urls []string, err error) {
	for _, route := range routes {
		p := &port{route: &route}
		var transport http.RoundTripper = passTransport{s}
		if route.Current != nil {
			p.follower = route.Following(transport, nil)
			transport = p.follower
		}
		p.server = loopback.NewServer(proxy.Handler(route.Upstream, transport))
		p.server.ConnContext = withClient
		if p.listener, err = listen(cmp.Or(route.Listen, anyPort), p.server); err != nil {
			return nil, err
		}
		s.proxies.ports = append(s.proxies.ports, p)
		urls = append(urls, route.Value(p.listener.Addr().String()))
	}
	return urls, nil
}

// serveGate returns the variables that send the command's HTTPS through a gate.
func (s *Session) serveGate(hosts proxy.Hosts) (env []string, err error) {
	certificate, root, err := authority.Issue(hosts.Names())
	if err != nil {
		return nil, err
	}
	if env, s.proxies.trustFolder, err = authority.Trust(root, s.config.Preset.OwnVariables); err != nil {
		return nil, fmt.Errorf("the proxy's certificate cannot be written: %w", err)
	}
	gate := &proxy.Gate{Credential: rand.Text(), Upstream: s.network, Tunnels: &s.proxies.tunnels, Passed: s.passed.add}
	gate.Reader = proxy.NewReader(proxy.ReaderConfig{
		Hosts: hosts, Certificate: certificate, Upstream: s.network, Measured: passTransport{s},
		Offline: s.config.Replays, Warn: s.config.Warn, ConnContext: withClient,
	})
	if s.config.Replays {
		gate.Barred = hosts
	}
	s.proxies.gate = gate
	p := &port{server: gate.Server()}
	if p.listener, err = listen(anyPort, p.server); err != nil {
		return nil, err
	}
	s.proxies.ports = append(s.proxies.ports, p)
	return slices.Concat(env, gateEnv(gate.URL(p.listener.Addr().String()), hosts)), nil
}

func (p *proxies) servers() (servers []*http.Server) {
	for _, port := range p.ports {
		servers = append(servers, port.server)
	}
	if p.gate != nil {
		servers = append(servers, p.gate.Reader.Server)
	}
	return servers
}

// orders says what a keeper is to do with a port.
func (p *proxies) orders(of *port) keeper.Port {
	switch {
	case of.route == nil:
		return keeper.Port{Credential: p.gate.Credential, Barred: p.gate.Barred}
	case of.follower == nil:
		return keeper.Port{Upstream: of.route.Upstream.String()}
	default:
		return keeper.Port{Upstream: of.route.Upstream.String(), Keys: of.follower.Known()}
	}
}
