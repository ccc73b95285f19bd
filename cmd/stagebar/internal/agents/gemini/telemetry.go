package gemini

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

func turnTelemetryOn(p *presets.Preset) error {
	setups, err := readSetups(p.Args)
	if err != nil {
		return err
	}
	const enabled = "GEMINI_TELEMETRY_ENABLED"
	for _, s := range setups {
		switch value := s.env.Get(enabled); {
		case value != "" && !presets.IsTrue(value),
			value == "" && s.Telemetry.Enabled != nil && !*s.Telemetry.Enabled:
			return errors.New("you have turned it off")
		case s.hasOwnCollector():
			return errors.New("you have given it a collector or a file of its own")
		}
	}
	s := setups[0]
	p.OurLogs = s.Telemetry.Enabled == nil && p.SetVariable(s.env, enabled, "true")
	// Without this its spans have no tool names or tokens.
	detailed := s.Telemetry.Traces == nil && p.SetVariable(s.env, "GEMINI_TELEMETRY_TRACES_ENABLED", "true")
	p.OurTraces = detailed || p.OurLogs
	if p.OurTraces && s.Telemetry.LogPrompts == nil {
		p.SetVariable(s.env, "GEMINI_TELEMETRY_LOG_PROMPTS", "false")
	}
	// It reads no variable for traces alone, and this one beats the general endpoint.
	if otlpenv.Traces.Get("ENDPOINT") != "" {
		p.SetVariable(s.env, endpointVariable, presets.ReceiverURL)
	}
	return nil
}

const endpointVariable = "GEMINI_TELEMETRY_OTLP_ENDPOINT"

// hasOwnCollector reports whether its own settings say where its telemetry goes. With
// none named, settings that turn it on mean a collector at the usual port.
func (s setup) hasOwnCollector() bool {
	t := s.Telemetry
	isOn := t.Enabled != nil && *t.Enabled && os.Getenv(otlpenv.Prefix+"ENDPOINT") == ""
	named := cmp.Or(s.env.Get("GEMINI_TELEMETRY_OUTFILE"), t.Outfile,
		s.env.Get(endpointVariable), t.OTLPEndpoint, s.env[otlpenv.Prefix+"ENDPOINT"])
	return isOn || named != "" || cmp.Or(s.env.Get("GEMINI_TELEMETRY_TARGET"), t.Target, "local") != "local"
}

// keepOwnCollector sees to it that a collector in its settings is not beaten by our OTEL_EXPORTER_OTLP_ENDPOINT.
func keepOwnCollector(p *presets.Preset) {
	setups, err := readSetups(p.Args)
	p.OwnCollector = err != nil || slices.ContainsFunc(setups, setup.hasOwnCollector)
}
