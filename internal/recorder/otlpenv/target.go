package otlpenv

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"strings"
)

// Signal is a kind of telemetry, as the variables and OTLP's paths spell it.
type Signal string

// The signals.
const (
	Traces  Signal = "traces"
	Metrics Signal = "metrics"
	Logs    Signal = "logs"
)

// Path returns the signal's path in OTLP over HTTP.
func (s Signal) Path() string { return "/v1/" + string(s) }

// ExporterVariable returns the variable that turns the signal's export on or off.
func (s Signal) ExporterVariable() string { return "OTEL_" + strings.ToUpper(string(s)) + "_EXPORTER" }

// Prefix starts the name of each variable of the OTLP exporters.
const Prefix = "OTEL_EXPORTER_OTLP_"

// Get returns a setting such as HEADERS: the signal's own, or else the general one.
func (s Signal) Get(setting string) string { return cmp.Or(s.own(setting), get(Prefix+setting)) }

func (s Signal) own(setting string) string { return get(s.variable(setting)) }

func (s Signal) variable(setting string) string {
	return Prefix + strings.ToUpper(string(s)) + "_" + setting
}

func get(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// Protocol is a value of OTEL_EXPORTER_OTLP_PROTOCOL.
type Protocol string

// The protocols.
const (
	GRPC     Protocol = "grpc"
	Protobuf Protocol = "http/protobuf"
	JSON     Protocol = "http/json"
)

// grpcPort is where a collector listens for gRPC, which tells the protocol if no variable does.
const grpcPort = "4317"

// Target is where one signal goes.
type Target struct {
	Signal   Signal
	URL      *url.URL // nil if it goes nowhere; over HTTP it has the signal's path
	Protocol Protocol
	// withoutHeaders says that the variables' headers, which hold a key, are for another collector.
	withoutHeaders bool
}

// Targets is where the signals that we record go.
type Targets struct{ Traces, Metrics Target }

// Disabled reports whether OTEL_SDK_DISABLED is set.
func Disabled() bool { return strings.EqualFold(get("OTEL_SDK_DISABLED"), "true") }

// ReadTargets returns the endpoints that the user has named. If endpoint is not
// empty, it stands in for all the variables that name one or turn one off.
func ReadTargets(endpoint string) (Targets, error) {
	traces, tracesErr := ReadTarget(Traces, endpoint)
	metrics, metricsErr := ReadTarget(Metrics, endpoint)
	return Targets{traces, metrics}, cmp.Or(tracesErr, metricsErr)
}

// ReadTarget is [ReadTargets] for one signal.
func ReadTarget(signal Signal, endpoint string) (Target, error) {
	target, err := readTarget(signal, endpoint)
	if own := signal.Get("ENDPOINT"); err == nil && endpoint != "" && own != "" {
		// The variables' headers hold the key of the variables' collector, and must go to no other.
		named, _ := readTarget(signal, own) // If that is no URL, it counts as another collector.
		target.withoutHeaders = named.URL == nil || named.URL.Host != target.URL.Host
	}
	return target, err
}

func readTarget(signal Signal, endpoint string) (Target, error) {
	target := Target{Signal: signal, Protocol: Protocol(strings.ToLower(signal.Get("PROTOCOL")))}
	// People paste the traces URL where a base is wanted.
	endpoint = strings.TrimSuffix(strings.TrimSuffix(endpoint, "/"), Traces.Path())
	whole := false // A signal's own variable has the path in it already.
	if endpoint == "" {
		if Disabled() || !signal.usesOTLP() {
			return target, nil
		}
		endpoint, whole = signal.Get("ENDPOINT"), signal.own("ENDPOINT") != ""
		if endpoint == "" {
			return target, nil
		}
	}
	if !strings.Contains(endpoint, "://") { // as gRPC users write it
		scheme := "https://"
		isLocal := strings.HasPrefix(endpoint, "localhost:") || strings.HasPrefix(endpoint, "127.")
		if isLocal || strings.EqualFold(signal.Get("INSECURE"), "true") {
			scheme = "http://"
		}
		endpoint = scheme + endpoint
	}
	u, err := url.Parse(endpoint)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		// It is not quoted, as it may hold a key.
		return target, fmt.Errorf("the OTLP endpoint for %s is not a URL such as http://localhost:4318", signal)
	}
	switch target.Protocol {
	case "":
		target.Protocol = Protobuf
		if u.Port() == grpcPort {
			target.Protocol = GRPC
		}
	case GRPC, Protobuf, JSON:
	default:
		return target, fmt.Errorf("%sPROTOCOL is %q for %s; use %s, %s or %s",
			Prefix, target.Protocol, signal, GRPC, Protobuf, JSON)
	}
	target.URL = u
	if !whole && target.Protocol != GRPC {
		u.Path = strings.TrimSuffix(u.Path, "/") + signal.Path()
	}
	return target, nil
}
