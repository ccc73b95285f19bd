package capture

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"sync"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/internal/instrument/contain"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

// The program that calls the model is the agent, whatever its name and whoever started it. It shows
// itself by a request through a proxy, or by spans of model calls: see [senders.identify].

// client is one connection to a proxy.
type client struct {
	address  netip.AddrPort
	lookedUp sync.Once
}

type clientKey struct{}

func withClient(ctx context.Context, conn net.Conn) context.Context {
	address, _ := netip.ParseAddrPort(conn.RemoteAddr().String()) // With none, no process is found.
	return context.WithValue(ctx, clientKey{}, &client{address: address})
}

// noteCaller tells the watcher which process has sent a request to a model, without delaying it.
func (p *pass) noteCaller(req *http.Request) {
	from, ok := req.Context().Value(clientKey{}).(*client)
	if !ok || p.processes == nil || modelapi.RouteOf(req.URL.Path).API == "" {
		return
	}
	from.lookedUp.Do(func() {
		go func() {
			defer contain.Panic(nil)
			// A client may open a connection for each call, and one look costs more than a call does.
			if !p.lookingUp.TryLock() {
				return
			}
			defer p.lookingUp.Unlock()
			if lineage := processes.Lineage(from.address); len(lineage) > 0 {
				p.processes.NoteCaller(lineage[len(lineage)-1])
			}
		}()
	})
}
