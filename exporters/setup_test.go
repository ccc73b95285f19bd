package exporters_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.opentelemetry.io/otel"

	"github.com/stagebar/stagebar/exporters"
	"github.com/stagebar/stagebar/internal/mock"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
	"github.com/stagebar/stagebar/otelpack"
)

// oneTurn runs the four stages under Setup with the given variables, and returns
// the folder and the traceparent that the server saw.
func oneTurn(t *testing.T, env ...string) (run testkit.Folder, traceparent string) {
	for i := 0; i < len(env); i += 2 {
		t.Setenv(env[i], env[i+1])
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		traceparent = r.Header.Get("Traceparent")
		mock.New(mock.Config{}).ServeHTTP(w, r)
	}))
	defer server.Close()
	run, root := testkit.Folder{T: t, Dir: t.TempDir()}, testkit.Write(t, t.TempDir(), "f", "a\n")
	shutdown, err := exporters.Setup(t.Context(), run.Dir)
	testkit.Must(t, err)

	ctx, turn := otel.Tracer("agent").Start(t.Context(), "turn")
	tree, err := otelpack.Walk(ctx, root)
	testkit.Must(t, err)
	var prompt bytes.Buffer
	_, err = otelpack.Pack(ctx, &prompt, tree)
	testkit.Must(t, err)
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, server.URL+mock.PatchPath, &prompt)
	res, err := otelocc.NewTransport(server.Client().Transport).RoundTrip(req)
	testkit.Must(t, err)
	_, _ = io.Copy(io.Discard, res.Body)
	testkit.Must(t, res.Body.Close())
	_, err = otelpack.Apply(ctx, root, []byte("--- a/f\n+++ b/f\n@@\n-a\n+b\n"))
	testkit.Must(t, err)
	turn.End()

	testkit.Must(t, shutdown(t.Context()))
	testkit.Must(t, shutdown(t.Context()))
	testkit.Equal(t, run.Summary("[spans,wire.calls,lost]"), `[6,1,{"local":0,"forward":0}]`)
	return run, traceparent
}

func TestACollectorGetsTheFourSpansAndTheCounterWhileTheCSVIsWritten(t *testing.T) {
	for protocol, contentType := range map[string]string{
		"":              "application/x-protobuf",
		"http/protobuf": "application/x-protobuf",
		"http/json":     "application/json",
		"grpc":          "application/grpc",
	} {
		for _, secure := range []bool{false, true} {
			t.Run(fmt.Sprint(protocol, " tls=", secure), func(t *testing.T) {
				collector, certificate := testkit.NewCollector(t), ""
				if secure {
					collector, certificate = testkit.NewTLSCollector(t)
				}
				run, traceparent := oneTurn(t,
					"OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL, "OTEL_EXPORTER_OTLP_PROTOCOL", protocol,
					"OTEL_EXPORTER_OTLP_CERTIFICATE", certificate, "OTEL_EXPORTER_OTLP_HEADERS", "x-team=a%20b",
					"OTEL_EXPORTER_OTLP_COMPRESSION", "gzip",
					"OTEL_SERVICE_NAME", "my-agent", "OTEL_RESOURCE_ATTRIBUTES", "region=north")

				testkit.Equal(t, collector.Names(), []string{"POST", "apply", "pack", "turn", "walk", "wire"})
				testkit.Has(t, collector.Text(), "stagebar.occupancy", "stagebar.occupancy.peak",
					"stagebar.stage.duration", "{call}", `"my-agent"`, `"north"`)
				testkit.Has(t, traceparent, collector.Spans()[0].TraceID().String())
				for _, stage := range []string{"walk", "pack", "wire", "apply"} {
					if ms := run.Stage(stage); ms <= 0 {
						t.Errorf("%s took %v ms, want more than 0", stage, ms)
					}
				}
				for _, req := range collector.Requests() {
					testkit.Equal(t, req.Header.Get("X-Team"), "a b")
					testkit.Equal(t, req.Header.Get("Content-Encoding")+req.Header.Get("Grpc-Encoding"), "gzip")
					if req.URL.Path != "/v1/metrics" {
						testkit.Equal(t, req.Header.Get("Content-Type"), contentType)
					}
				}
			})
		}
	}
}

func TestOnlyNamedSignalsAreForwarded(t *testing.T) {
	for name, c := range map[string]struct {
		variable, path, other, value string
		want                         []string
	}{
		"traces alone": {
			"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "/own/v1/traces", "OTEL_TRACES_EXPORTER", "otlp", []string{"/own/v1/traces"},
		},
		"traces off": {
			"OTEL_EXPORTER_OTLP_ENDPOINT", "/base/", "OTEL_TRACES_EXPORTER", "none", []string{"/base/v1/metrics"},
		},
		"sampled out": {
			"OTEL_EXPORTER_OTLP_ENDPOINT", "", "OTEL_TRACES_SAMPLER", "parentbased_always_off", []string{"/v1/metrics"},
		},
		"none is named": {"UNRELATED", "", "OTEL_TRACES_EXPORTER", "otlp", nil},
	} {
		t.Run(name, func(t *testing.T) {
			collector := testkit.NewCollector(t)
			oneTurn(t, c.variable, collector.URL+c.path, c.other, c.value)
			var paths []string
			for _, req := range collector.Requests() {
				paths = append(paths, req.URL.Path)
			}
			testkit.Equal(t, slices.Compact(paths), c.want)
		})
	}
}

func TestSetupWritesEvenWithACancelledContext(t *testing.T) {
	run := testkit.Folder{T: t, Dir: t.TempDir()}
	shutdown, err := exporters.Setup(t.Context(), run.Dir)
	testkit.Must(t, err)
	emit(otel.Tracer("agent"), 3)
	testkit.Must(t, shutdown(cancelled()))
	testkit.Equal(t, run.Summary("spans"), "3")
}

func TestSetupThatIsDisabledOrWrong(t *testing.T) {
	dir, before := filepath.Join(t.TempDir(), "out"), otel.GetTracerProvider()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:1")
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "pigeon")
	_, err := exporters.Setup(t.Context(), dir)
	testkit.Has(t, fmt.Sprint(err), `OTEL_EXPORTER_OTLP_PROTOCOL is "pigeon"`)

	t.Setenv("OTEL_SDK_DISABLED", "TRUE")
	shutdown, err := exporters.Setup(t.Context(), dir)
	testkit.Must(t, err)
	testkit.Must(t, shutdown(t.Context()))
	_, err = os.Stat(dir)
	testkit.ErrorIs(t, err, os.ErrNotExist)
	if after := otel.GetTracerProvider(); after != before {
		t.Errorf("the global provider changed from %T %[1]p to %T %[2]p", before, after)
	}
}

func TestSetupUsesThePropagatorsThatAreNamed(t *testing.T) {
	for value, want := range map[string][]string{
		"":                 {"baggage", "traceparent", "tracestate"},
		"B3multi, baggage": {"baggage", "x-b3-flags", "x-b3-sampled", "x-b3-spanid", "x-b3-traceid"},
		"none":             nil,
		"pigeon":           {"baggage", "traceparent", "tracestate"},
	} {
		said := handled(t)
		oneTurn(t, "OTEL_PROPAGATORS", value)
		testkit.Equal(t, slices.Sorted(slices.Values(otel.GetTextMapPropagator().Fields())), want)
		testkit.Equal(t, len(said()) > 0, value == "pigeon")
	}
}
