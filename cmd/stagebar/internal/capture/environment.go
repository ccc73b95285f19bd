package capture

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/otlpenv"
)

// batchDelay is how long the command's SDK may hold a span, unless the user has said.
// The usual five seconds would lose much of a command that exits without a flush.
const batchDelay = 200 * time.Millisecond

// childEnv points the command's exporters at the receiver. We pass on what was meant for
// another place, so the command needs nothing of how to reach that.
func childEnv(receiver string) []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return strings.HasPrefix(name, otlpenv.Prefix) && slices.ContainsFunc(
			[]string{"ENDPOINT", "HEADERS", "CERTIFICATE", "CLIENT_KEY", "INSECURE"},
			func(setting string) bool { return strings.HasSuffix(name, setting) })
	})
	defaults := []string{
		otlpenv.Prefix + "PROTOCOL=" + string(otlpenv.Protobuf),
		"OTEL_BSP_SCHEDULE_DELAY=" + strconv.FormatInt(batchDelay.Milliseconds(), 10),
	}
	exporters := os.Getenv(otlpenv.Traces.ExporterVariable())
	switch {
	case exporters == "", exporters == "none":
		exporters = "otlp"
	case !strings.Contains(exporters, "otlp"):
		exporters = "otlp," + exporters
	}
	// Of two values for a name, the later wins.
	return slices.Concat(defaults, env, bypassForwardProxy(), []string{
		otlpenv.Prefix + "ENDPOINT=" + receiver, otlpenv.Traces.ExporterVariable() + "=" + exporters,
	})
}

// bypassForwardProxy exempts our servers from the user's HTTP proxy. Many clients would
// send even a request for loopback there, and ours is plain HTTP with the key in it.
func bypassForwardProxy() (env []string) {
	isSet := func(name string) bool { return cmp.Or(os.Getenv(name), os.Getenv(strings.ToLower(name))) != "" }
	if !slices.ContainsFunc([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, isSet) {
		return nil
	}
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		// Clients differ on which they read first, so one that was not set follows the other.
		if exempt := cmp.Or(os.Getenv(name), os.Getenv("NO_PROXY"), os.Getenv("no_proxy")); exempt != "*" {
			env = append(env, name+"="+strings.TrimPrefix(exempt+","+loopback, ","))
		}
	}
	return env
}
