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
	testkit.Equal(t, instrument.Providers{Metrics: provider}.Meters() == meters.Value(), true)

	testkit.Eventually(t, "the provider to be collected", func() bool {
		runtime.GC()
		return dropped.Value() == nil && meters.Value() == nil
	})
}
