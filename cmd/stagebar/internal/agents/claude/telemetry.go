package claude

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

func turnTelemetryOn(p *presets.Preset) error {
	settings, err := readSetup(p.Args)
	if err != nil {
		return err
	}
	env := settings.all()
	// Spans that we turned on would go straight there, uncleaned.
	destinations := []string{"OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_TRACES_EXPORTER"}
	for _, name := range destinations {
		if env[name] != "" {
			return fmt.Errorf("its settings have their own %s", name)
		}
	}
	const telemetry, spans = "CLAUDE_CODE_ENABLE_TELEMETRY", "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA"
	for _, name := range []string{telemetry, spans} {
		if value := cmp.Or(env[name], os.Getenv(name)); value != "" && !presets.IsTrue(value) {
			return fmt.Errorf("%s turns it off", name)
		}
	}
	if err := otlpenv.CheckRedirect(); err != nil {
		return err
	}
	if env.Get(telemetry) == "" {
		if name := dormantVariable(env); name != "" {
			return fmt.Errorf("turning it on would wake your %s; set %s=1 if that is meant", name, telemetry)
		}
	}
	// It leaves prompts out unless OTEL_LOG_USER_PROMPTS asks for them.
	p.OurLogs = p.SetVariable(env, telemetry, "1")
	p.OurTraces = p.SetVariable(env, spans, "1") || p.OurLogs
	return nil
}

// dormantVariable returns a variable that does nothing while telemetry is off, and
// would then send logs or metrics to a collector, print them, or write prompts to disk.
func dormantVariable(env presets.Variables) string {
	const rawBodies = "OTEL_LOG_RAW_API_BODIES"
	if strings.HasPrefix(env.Get(rawBodies), "file:") {
		return rawBodies
	}
	for _, signal := range []otlpenv.Signal{otlpenv.Traces, otlpenv.Metrics, otlpenv.Logs} {
		exporter := env.Get(signal.ExporterVariable())
		ownEndpoint := env.Get(otlpenv.Prefix + strings.ToUpper(string(signal)) + "_ENDPOINT")
		endpoint := cmp.Or(ownEndpoint, env.Get(otlpenv.Prefix+"ENDPOINT"))
		comesToUs := exporter == "otlp" && (signal == otlpenv.Traces || endpoint == "")
		if exporter != "" && exporter != "none" && !comesToUs {
			return signal.ExporterVariable()
		}
	}
	return ""
}
