package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/stdout/stdouttrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/exporters"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelpack"
)

// Each benchmark takes turns with its peer, and reports the ratio of the medians.

// race returns the median seconds of each piece of work.
func race(b *testing.B, works ...func()) []float64 {
	times := make([][]float64, len(works))
	for _, work := range works { // Warm the caches.
		work()
	}
	for b.Loop() {
		for i, work := range works {
			start := time.Now()
			work()
			times[i] = append(times[i], time.Since(start).Seconds())
		}
	}
	b.ReportMetric(0, "ns/op")
	medians := make([]float64, len(works))
	for i := range times {
		medians[i] = median(times[i])
	}
	return medians
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func needs(b *testing.B, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			b.Skip(program, " is not installed")
		}
	}
}

// peakMB runs a program under GNU time. A child's own figure would start from this process's size.
func (s shell) peakMB(args ...string) float64 {
	cmd, report := s.command(), filepath.Join(s.dir, "peak")
	cmd.Path, cmd.Args = must(exec.LookPath("time")), append([]string{"time", "-o", report, "-f", "%M"}, args...)
	testkit.Must(s.t, cmd.Run())
	return must(strconv.ParseFloat(strings.TrimSpace(testkit.Read(s.t, report)), 64)) * 1024 / 1e6
}

func goSource() string {
	return filepath.Join(strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output()))), "src")
}

func inFolder(b *testing.B, dir string, args ...string) func() {
	return func() {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = dir
		testkit.Must(b, cmd.Run())
	}
}

func BenchmarkWalk(b *testing.B) {
	needs(b, "rg")
	root := goSource()
	times := race(b, func() { must(otelpack.Walk(b.Context(), root)) }, inFolder(b, root, "rg", "--files", "--hidden"))
	b.ReportMetric(times[0]/times[1], "time/peer")
	b.ReportMetric(times[0]*1e3, "ms")
}

func walkAndPack(root string) {
	ctx := context.Background()
	must(otelpack.Pack(ctx, io.Discard, must(otelpack.Walk(ctx, root)), otelpack.WithCap(0)))
}

func BenchmarkWalkAndPack(b *testing.B) {
	needs(b, "rg", "time")
	root := goSource()
	times := race(b, func() { walkAndPack(root) }, inFolder(b, root, "sh", "-c", "rg --files --hidden -0 | xargs -0 cat"))
	b.ReportMetric(times[0]/times[1], "time/peer")
	b.ReportMetric(times[0]*1e3, "ms")
	b.ReportMetric(newShell(b).peakMB(self, "agent", "pack="+root), "MB")
}

func BenchmarkTenTimesTheFiles(b *testing.B) {
	needs(b, "time")
	s := newShell(b)
	for i := range 100_000 {
		testkit.Write(b, s.dir, fmt.Sprintf("all/%d/%d/%d.go", i/10_000, i/20, i), "package p\n")
	}
	few, many := filepath.Join(s.dir, "all", "0"), filepath.Join(s.dir, "all")
	times := race(b, func() { walkAndPack(many) }, func() { walkAndPack(few) })
	b.ReportMetric(times[0]/times[1], "time/tenth")
	b.ReportMetric(s.peakMB(self, "agent", "pack="+many)/s.peakMB(self, "agent", "pack="+few), "MB/tenth")
}

func BenchmarkTokens(b *testing.B) {
	needs(b, "repomix", "time")
	s, root := newShell(b).with("REPOMIX_TOKEN_CACHE=0"), goSource() // Both count, and neither looks counts up on disk.
	var ours, peer float64
	times := race(b,
		func() {
			ours = s.peakMB(self, "profile", root, "--cap", "0", "--tokens", "--runs", "1", "--warmup", "0")
		},
		func() {
			peer = s.peakMB("repomix", root, "--no-security-check", "--quiet", "--output", filepath.Join(s.dir, "packed"))
		})
	b.ReportMetric(times[0]/times[1], "time/peer")
	b.ReportMetric(ours/peer, "MB/peer")
	b.ReportMetric(times[0], "s")
	b.ReportMetric(ours, "MB")
}

// burst makes n spans from 8 goroutines, in turns of ten: a root, model calls and tools.
func burst(n int) {
	tracer := otel.Tracer("agent")
	chat := trace.WithAttributes(attribute.String("gen_ai.operation.name", "chat"),
		attribute.String("gen_ai.request.model", "m"))
	tool := trace.WithAttributes(attribute.String("gen_ai.operation.name", "execute_tool"),
		attribute.String("gen_ai.tool.name", "search"))
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			for range n / 80 {
				ctx, turn := tracer.Start(context.Background(), "turn")
				for i := range 9 {
					name, attrs := "execute_tool search", tool
					if i%4 == 0 {
						name, attrs = "chat m", chat
					}
					_, span := tracer.Start(ctx, name, attrs)
					if i%4 == 0 {
						span.SetAttributes(attribute.Int("gen_ai.usage.input_tokens", rand.IntN(1e5)),
							attribute.Int("gen_ai.usage.output_tokens", rand.IntN(1e3)))
					}
					span.End()
				}
				turn.End()
			}
		})
	}
	all.Wait()
}

func BenchmarkRecording(b *testing.B) {
	needs(b, "time")
	const spans = 400_000
	s := newShell(b)
	through := func(processor sdktrace.SpanProcessor) {
		provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(processor))
		otel.SetTracerProvider(provider)
		burst(spans)
		testkit.Must(b, provider.Shutdown(b.Context()))
	}
	times := race(b, func() { through(must(exporters.New(s.run("ours").Dir))) }, func() {
		file := must(os.Create(filepath.Join(s.dir, "peer")))
		defer file.Close()
		through(sdktrace.NewBatchSpanProcessor(must(stdouttrace.New(stdouttrace.WithWriter(file))), sdktrace.WithBlocking()))
	})
	testkit.Equal(b, s.run("ours").Summary("[spans,lost.local]"), "[400000,0]")
	b.ReportMetric(times[1]/times[0], "speed/peer")
	b.ReportMetric(spans/times[0], "spans/s")
	b.ReportMetric(s.peakMB(self, "agent", "otel", "burst=1000000"), "MB-at-1M")
}

func BenchmarkReading(b *testing.B) {
	needs(b, "time")
	few, many := newShell(b), newShell(b)
	few.ok("agent", "otel", "burst=100000")
	many.ok("agent", "otel", "burst=1000000")
	var peak float64
	reportMany := func() { peak = many.peakMB(self, "report", "own/trace.jsonl") }
	reportFew := func() { few.ok("report", "own/trace.jsonl") }
	times := race(b, reportMany, reportFew, func() {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		file := must(os.Open(filepath.Join(many.dir, "own", "trace.jsonl")))
		defer file.Close()
		lines := bufio.NewScanner(file)
		for lines.Buffer(nil, 64<<20); lines.Scan(); {
			must((&ptrace.JSONUnmarshaler{}).UnmarshalTraces(lines.Bytes()))
		}
	})
	b.ReportMetric(times[0]/times[2], "time/peer")
	b.ReportMetric(times[0]/times[1], "time/tenth")
	b.ReportMetric(times[0], "s")
	b.ReportMetric(peak, "MB")
}

func BenchmarkProxy(b *testing.B) {
	s := newShell(b)
	direct := s.mock("--first-token", "2ms")
	proxied, finish := s.holdRun("--proxy BASE_URL="+direct, "BASE_URL")
	defer finish()
	var firstToken [2][]float64
	for b.Loop() {
		for i, url := range []string{proxied, direct} {
			start := time.Now()
			res := must(http.Post(url+"/v1/chat/completions", "application/json", strings.NewReader(`{"stream":true}`)))
			for in, line := bufio.NewReader(res.Body), ""; !strings.Contains(line, "tick"); {
				line = must(in.ReadString('\n'))
			}
			firstToken[i] = append(firstToken[i], time.Since(start).Seconds()*1e3)
			must(io.Copy(io.Discard, res.Body))
			_ = res.Body.Close()
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(firstToken[0])-median(firstToken[1]), "added-ms")
	b.ReportMetric(median(firstToken[0])/median(firstToken[1]), "time/peer")
}

// BenchmarkAMonthOfLogs reads the logs below the home in STAGEBAR_MONTH, beside ccusage.
func BenchmarkAMonthOfLogs(b *testing.B) {
	home := os.Getenv("STAGEBAR_MONTH")
	if needs(b, "ccusage"); home == "" {
		b.Skip("STAGEBAR_MONTH names no home with logs")
	}
	s := shell{t: b, dir: home}.withOnlyItsLogs()
	times := race(b, func() {
		peer := exec.Command("ccusage", "daily", "--offline", "--json")
		peer.Env = append(os.Environ(), s.env...)
		testkit.Must(b, peer.Run())
	}, func() { s.ok("report", "--since", "1y") }, func() { s.ok("report", "--since", "5d") })
	b.ReportMetric(times[1], "s")
	b.ReportMetric(times[1]/times[0], "x-ccusage")
	b.ReportMetric(times[2]/times[1], "x-month-for-its-end")
}
