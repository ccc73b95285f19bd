package capture

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/loopback"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

// batchDelay is how long the command's SDK may hold a span, unless the user has said.
// The usual five seconds would lose much of a command that exits without a flush.
const (
	batchDelay         = 200 * time.Millisecond
	batchDelayVariable = "OTEL_BSP_SCHEDULE_DELAY"
)

// childEnv points the command's exporters at the receiver, with variables that the user
// has not set. Whatever the command starts inherits them, the project's own tests too.
// ownCollector says that its own settings name a collector, which a variable would beat.
func childEnv(receiver string, ownCollector bool) []string {
	env := append(os.Environ(), bypassForwardProxy()...) // Of two values for a name, the later wins.
	if ownCollector {
		return env
	}
	env = append(env, otlpenv.Redirect(receiver)...)
	if os.Getenv(batchDelayVariable) == "" {
		env = append(env, batchDelayVariable+"="+strconv.FormatInt(batchDelay.Milliseconds(), 10))
	}
	return env
}

// bypassForwardProxy exempts our servers from the user's HTTP proxy. Many clients would
// send even a request for loopback there, and ours is plain HTTP with the key in it.
func bypassForwardProxy() (env []string) {
	isSet := func(name string) bool { return cmp.Or(os.Getenv(name), os.Getenv(strings.ToLower(name))) != "" }
	if !slices.ContainsFunc([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, isSet) {
		return nil
	}
	return exempting(loopback.Address)
}

// exempting adds to the user's NO_PROXY.
func exempting(hosts string) (env []string) {
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		// Clients differ on which they read first, so one that was not set follows the other.
		if exempt := cmp.Or(os.Getenv(name), os.Getenv("NO_PROXY"), os.Getenv("no_proxy")); exempt != "*" {
			env = append(env, name+"="+strings.TrimPrefix(exempt+","+hosts, ","))
		}
	}
	return env
}

// gateEnv sends the command's HTTPS to a gate, which then goes through the user's own proxy.
// Plain HTTP keeps the way that it had.
func gateEnv(url string, read proxy.Hosts) []string {
	local := loopback.Address
	if !slices.Contains(read.Names(), "localhost") {
		local += ",localhost"
	}
	env := append(exempting(local), "HTTPS_PROXY="+url, "https_proxy="+url)
	exempt := strings.TrimPrefix(cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY"))+","+local, ",")
	env = append(env, spareNPM(exempt)...)
	const node = "NODE_USE_ENV_PROXY" // Without it, Node's own fetch reads none of these.
	if os.Getenv(node) == "" {
		env = append(env, node+"=1")
	}
	return env
}
