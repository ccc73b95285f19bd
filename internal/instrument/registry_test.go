package instrument_test

import (
	"runtime"
	"testing"
	"weak"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/stagebar/stagebar/internal/instrument"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestMetersLiveAsLongAsTheirProvider(t *testing.T) {
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader()))
	meters, dropped := weak.Make(instrument.Providers{Metrics: provider}.Meters()), weak.Make(provider)
	runtime.GC()
	if again := (instrument.Providers{Metrics: provider}).Meters(); again != meters.Value() {
		t.Errorf("after a collection the provider has the meters %p, want %p", again, meters.Value())
	}

	testkit.Eventually(t, "the provider to be collected", func() bool {
		runtime.GC()
		return dropped.Value() == nil && meters.Value() == nil
	})
}
