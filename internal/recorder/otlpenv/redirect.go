package otlpenv

import (
	"fmt"
	"slices"
	"strings"
)

// Redirect returns the variables that make a child's SDK send its spans to url. It gives
// none that the user has set, so it may not be enough: see [CheckRedirect].
func Redirect(url string) (env []string) {
	add := func(name, value string) {
		if get(name) == "" {
			env = append(env, name+"="+value)
		}
	}
	if checkEndpoint() != nil {
		return nil
	}
	// Where the user has set the general variable, the one for traces is used, which overrides it.
	// The child's metrics and logs then still go where the user said.
	endpoint, protocol := Traces.variable("ENDPOINT"), Traces.variable("PROTOCOL")
	if get(Prefix+"ENDPOINT") == "" {
		endpoint = Prefix + "ENDPOINT"
	}
	if Metrics.Get("ENDPOINT") == "" && Logs.Get("ENDPOINT") == "" {
		protocol = Prefix + "PROTOCOL"
	}
	add(endpoint, url)
	if Traces.Get("PROTOCOL") == "" {
		add(protocol, string(Protobuf))
	}
	add(Traces.ExporterVariable(), "otlp")
	return env
}

// CheckRedirect says which of the user's variables keeps a child's spans from following [Redirect].
func CheckRedirect() error {
	if !Traces.usesOTLP() {
		return fmt.Errorf("your %s leaves out otlp", Traces.ExporterVariable())
	}
	return checkEndpoint()
}

func checkEndpoint() error {
	if Traces.own("ENDPOINT") != "" {
		return fmt.Errorf("your %s sends them straight to your collector; set %sENDPOINT instead",
			Traces.variable("ENDPOINT"), Prefix)
	}
	// With these an SDK may insist on TLS, and its spans would then reach nobody.
	for _, setting := range []string{"CERTIFICATE", "CLIENT_CERTIFICATE"} {
		if Traces.Get(setting) != "" && Traces.Get("ENDPOINT") != "" {
			return fmt.Errorf("with your %s%s it speaks TLS to your collector", Prefix, setting)
		}
	}
	return nil
}

// usesOTLP reports whether the signal's exporters include OTLP's, as they do by default.
func (s Signal) usesOTLP() bool {
	exporters := strings.Split(strings.ReplaceAll(strings.ToLower(get(s.ExporterVariable())), " ", ""), ",")
	return exporters[0] == "" || slices.Contains(exporters, "otlp")
}
