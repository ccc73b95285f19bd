// Package keeper keeps a run's proxies open for the programs that outlive its command. They
// still have the proxies' addresses, and without those would lose their model, or all of HTTPS.
//
// [Start] hands the ports and the open tunnels to a process of its own, so that the user gets the
// prompt back. That process calls [Serve]. It has no certificate and no key, reads and records
// nothing, and ends with the last of those programs.
package keeper

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/loopback"
)

// Orders are what a keeper is told, on its standard input.
type Orders struct {
	// Ports say what each listener is for. The listeners are the keeper's files from the fourth
	// on, and both ends of each of the Tunnels follow them.
	Ports   []Port
	Tunnels int
	Network proxy.Network
	// Heirs are the programs for which it stays.
	Heirs processes.Heirs
	// Folder has their files of trusted roots, and is removed at the end.
	Folder string
}

// Port is a route, if it has an Upstream, or else a gate.
type Port struct {
	Upstream string
	// Keys, unless it is nil, has the only keys that the route takes, each with its own server.
	Keys proxy.KeyServers

	Credential string
	Barred     proxy.Hosts
}

// firstFile is the descriptor of the first of [exec.Cmd.ExtraFiles].
const firstFile = 3

// Start runs a command line that calls [Serve], and returns its process id. It closes the files.
func Start(commandLine []string, orders Orders, files []*os.File) (pid int, err error) {
	defer func() {
		for _, file := range files {
			_ = file.Close() // The keeper has its own.
		}
	}()
	cmd := exec.Command(commandLine[0], commandLine[1:]...)
	cmd.ExtraFiles = files
	if err := detach(cmd); err != nil {
		return 0, err
	}
	// They hold a credential, which a command line would show to every user.
	in, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	defer in.Close()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	return cmd.Process.Pid, json.NewEncoder(in).Encode(orders)
}

// lookEvery is how often a keeper looks for its heirs.
const lookEvery = time.Second

// Serve passes traffic on until the heirs have all ended, or ctx has.
func Serve(ctx context.Context, in io.Reader) error {
	var orders Orders
	if err := json.NewDecoder(in).Decode(&orders); err != nil {
		return errors.New("this command is for stagebar run to start")
	}
	defer os.RemoveAll(orders.Folder)
	next := uintptr(firstFile)
	nextFile := func() *os.File {
		next++
		return os.NewFile(next-1, "socket")
	}
	upstream, tunnels := proxy.NewUpstream(orders.Network), &proxy.Tunnels{}
	_ = os.Chdir("/") // It is not to keep the user's folder in use.
	var servers []*http.Server
	for _, port := range orders.Ports {
		listener, err := adopt(nextFile(), net.FileListener)
		if err != nil {
			return err
		}
		server, err := port.server(upstream, tunnels)
		if err != nil {
			return err
		}
		servers = append(servers, server)
		go func() { _ = server.Serve(listener) }() // It returns at the shutdown.
	}
	for range orders.Tunnels {
		a, errA := adopt(nextFile(), net.FileConn)
		b, errB := adopt(nextFile(), net.FileConn)
		if errA == nil && errB == nil { // The others are still worth keeping.
			tunnels.Join(a, b)
		}
	}
	// One empty look is no proof: a process that forks and ends during it can hide its child.
	for emptyLooks := 0; emptyLooks < 2 && ctx.Err() == nil; {
		if emptyLooks++; orders.Heirs.Count() > 0 || tunnels.Len() > 0 {
			emptyLooks = 0
			select {
			case <-ctx.Done():
			case <-time.After(lookEvery):
			}
		}
	}
	for _, server := range servers {
		_ = server.Shutdown(ctx) // It fails only if we were told to stop.
	}
	return nil
}

func adopt[T any](file *os.File, as func(*os.File) (T, error)) (T, error) {
	defer file.Close()
	return as(file)
}

func (p Port) server(upstream *proxy.Upstream, tunnels *proxy.Tunnels) (*http.Server, error) {
	if p.Upstream == "" {
		gate := &proxy.Gate{Credential: p.Credential, Upstream: upstream, Tunnels: tunnels, Barred: p.Barred}
		return gate.Server(), nil
	}
	route, err := proxy.Parse("URL=" + p.Upstream)
	if err != nil {
		return nil, err
	}
	var transport http.RoundTripper = upstream
	if p.Keys != nil {
		route.Current = func(...string) (*url.URL, error) { return nil, errors.New("the key's server is not known") }
		transport = route.Following(upstream, p.Keys)
	}
	return loopback.NewServer(proxy.Handler(route.Upstream, transport)), nil
}
