package exporters_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/stagebar/stagebar/exporters"
	"github.com/stagebar/stagebar/otelocc"
)

func printCalls(dir string) {
	calls, err := os.ReadFile(filepath.Join(dir, "calls.csv"))
	if err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(string(calls)) {
		fmt.Println(strings.Split(line, ",")[:3])
	}
	_ = os.RemoveAll(dir)
}

func ExampleNew() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "stagebar-out")
	// AlwaysRecord keeps the local run whole, whatever the agent's sampler forwards.
	tp := sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.AlwaysRecord(sdktrace.NeverSample())))

	exp, err := exporters.New(dir, exporters.WithSetting("model", "small"))
	if err != nil {
		log.Fatal(err)
	}
	tp.RegisterSpanProcessor(exp)

	_, call := otelocc.Start(ctx, "search", otelocc.WithTracerProvider(tp))
	call.End()
	if err := exp.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
	printCalls(dir)
	// Output:
	// [name stage kind]
	// [search tool tool]
}

func ExampleSetup() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "stagebar-out")
	shutdown, err := exporters.Setup(ctx, dir)
	if err != nil {
		log.Fatal(err)
	}

	_, call := otelocc.Start(ctx, "search")
	call.End()
	if err := shutdown(ctx); err != nil {
		log.Fatal(err)
	}
	printCalls(dir)
	// Output:
	// [name stage kind]
	// [search tool tool]
}
