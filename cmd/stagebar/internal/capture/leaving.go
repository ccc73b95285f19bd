package capture

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/keeper"
	"github.com/stagebar/stagebar/internal/words"
)

const (
	// closeWait is how long a request that is no call gets to end, once the command has.
	closeWait = time.Second
	// An agent's helpers, such as its MCP servers, notice within this time that it has gone.
	helperLag = 300 * time.Millisecond
	// lookEvery is how often a wait looks at what it waits for.
	lookEvery = 20 * time.Millisecond
	// heirVariable marks the command's environment, and so all that inherits it.
	heirVariable = "STAGEBAR_RUN"
)

// markHeirs says how to know the programs that depend on the proxies. One that was given a
// new environment has a proxy's address in it, or in its arguments.
func (s *Session) markHeirs() {
	if len(s.proxies.ports) == 0 {
		return
	}
	mark := heirVariable + "=" + rand.Text()
	s.env, s.heirs.Marks = append(s.env, mark), []string{mark}
	if s.proxies.gate != nil {
		s.heirs.Marks = append(s.heirs.Marks, s.proxies.gate.Credential)
	}
	for _, p := range s.proxies.ports {
		if p.route != nil && p.route.Listen == "" { // Anyone may know a fixed port.
			s.heirs.Marks = append(s.heirs.Marks, "http://"+p.listener.Addr().String())
		}
	}
}

// leave closes the proxies without failing a program that has outlived the command. Its new
// connections go to a keeper, and a call that it has under way is waited for.
func (s *Session) leave() {
	if len(s.proxies.ports) > 0 {
		if s.proxies.gate != nil {
			s.proxies.gate.Reader.Stop()
		}
		heirs := s.heirs.Count()
		for began := time.Now(); heirs > 0 && time.Since(began) < helperLag; heirs = s.heirs.Count() {
			time.Sleep(5 * lookEvery)
		}
		if heirs > 0 && len(s.config.Keeper) > 0 {
			s.handOver(heirs)
		}
	}
	ctx, cut := context.WithCancel(context.Background())
	defer cut()
	var all sync.WaitGroup
	for _, server := range s.proxies.servers() {
		all.Go(func() { shutDown(ctx, server) })
	}
	s.waitForCalls()
	defer time.AfterFunc(closeWait, cut).Stop()
	all.Wait()
	for _, ends := range s.proxies.tunnels.Pause() {
		_, _ = ends[0].Close(), ends[1].Close()
	}
	_ = os.RemoveAll(s.proxies.trustFolder) // It has nothing secret.
}

// shutDown lets the server's requests end, until ctx does.
func shutDown(ctx context.Context, server *http.Server) {
	_ = server.Shutdown(ctx) // Close ends the rest.
	_ = server.Close()
}

// waitForCalls waits until no call is under way, or the user has had enough. A call whose
// client has gone ends by itself.
func (s *Session) waitForCalls() {
	said := false
	for began := time.Now(); s.calls.open.Load() > 0 && s.config.Child.Stopped().OK(); time.Sleep(lookEvery) {
		if !said && time.Since(began) > closeWait {
			s.config.Warn("waiting for a call that is still under way; Ctrl-C cuts it")
			said = true
		}
	}
}

// handOver gives the ports and the tunnels to a keeper. No connection is refused meanwhile,
// since a copy of each listener stays open.
func (s *Session) handOver(heirs int) {
	orders := keeper.Orders{Network: s.config.Preset.Network, Heirs: s.heirs, Folder: s.proxies.trustFolder}
	var files []*os.File
	for _, p := range s.proxies.ports {
		if p.route != nil && s.config.Replays {
			continue // Only the tape may answer there.
		}
		if file, err := p.listener.File(); err == nil {
			files, orders.Ports = append(files, file), append(orders.Ports, s.proxies.orders(p))
			_ = p.listener.Close()
		}
	}
	if len(files) == 0 {
		return
	}
	time.Sleep(settle) // A connection that was just accepted has yet to say what it wants.
	for _, ends := range s.proxies.tunnels.Pause() {
		if a, b := fileOf(ends[0]), fileOf(ends[1]); a != nil && b != nil {
			files, orders.Tunnels = append(files, a, b), orders.Tunnels+1
		}
	}
	left := "the command left " + words.Count(int64(heirs), "program") + " running"
	pid, err := keeper.Start(s.config.Keeper, orders, files)
	if err != nil {
		s.config.Warn(fmt.Sprintf("%s, for which the proxy cannot be kept open: %v", left, err))
		return
	}
	s.proxies.trustFolder = "" // It is the keeper's now.
	s.config.Warn(fmt.Sprintf("%s, so the proxy stays, and passes traffic on unread until the last has ended; "+
		"to stop it sooner: kill %d", left, pid))
}

// fileOf closes a connection, and returns a copy of its socket. It returns nil for one
// with TLS of ours in it, as to an https:// proxy, whose state cannot be handed on.
func fileOf(conn net.Conn) *os.File {
	defer conn.Close()
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return nil
	}
	file, _ := tcp.File() // It is nil then.
	return file
}
