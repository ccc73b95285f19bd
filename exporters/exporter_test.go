package exporters_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/exporters"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	os.Exit(m.Run())
}

// handled collects what reaches the OpenTelemetry error handler.
func handled(t *testing.T) func() []string {
	var mu sync.Mutex
	var all []string
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		mu.Lock()
		defer mu.Unlock()
		all = append(all, err.Error())
	}))
	t.Cleanup(func() { otel.SetErrorHandler(otel.ErrorHandlerFunc(func(error) {})) })
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return all
	}
}

func emit(tracer trace.Tracer, n int) {
	for range n {
		_, span := tracer.Start(context.Background(), "work")
		span.End()
	}
}

func cancelled() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func TestTheFolderFollowsTheContract(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var printed strings.Builder
		agent := testkit.NewAgent(t, exporters.WithWriter(&printed), exporters.WithSetting("model", "small"))
		_, call := otelocc.Start(t.Context(), "=cmd|\x1b[2J\xff", otelocc.WithTracerProvider(agent.Traces))
		time.Sleep(1500 * time.Microsecond)
		call.End()
		testkit.Must(t, agent.Exporter.Shutdown(cancelled()))
		run := agent.Finish()

		const stages = "walk pack wire wire.queue wire.dns wire.connect wire.tls wire.send wire.first_byte " +
			"wire.first_token wire.stream wire.backoff wire.other parse tool apply wait other idle"
		testkit.Equal(t, run.Table("pack_graph.csv").Column("stage"), strings.Fields(stages))
		testkit.Has(t, run.Text("pack_graph.csv"), "stage,ms,bytes\nwalk,0.000,0\n", "\ntool,1.500,\n")
		testkit.Equal(t, run.Text("occupancy.csv"), "t_s,in_flight\n0.0000,1\n0.0015,0\n")
		testkit.Has(t, run.Text("calls.csv"),
			"name,stage,kind,start_ms,in_flight,queue_ms,first_byte_ms,first_token_ms,total_ms,bytes_out,"+
				"bytes_in,input_tokens,output_tokens,status,error,attempt,streamed,model,server,trace_id", "\n'=cmd|")
		testkit.Equal(t, run.Summary("[format,wall_ms,spans,wire.input_tokens,tool.calls,settings,lost,findings]"),
			`[1,1.5,1,null,1,{"model":"small"},{"local":0,"forward":0},[]]`)
		testkit.Equal(t, printed.String(), run.Text("report.txt"))
		testkit.Lacks(t, run.Text("report.txt")+run.Text("calls.csv")+run.Text("trace.jsonl"), "\x1b", "\xff")
		info, err := os.Stat(filepath.Join(run.Dir, "trace.jsonl"))
		testkit.Must(t, err)
		testkit.Equal(t, info.Mode().Perm(), 0o600)
	})
}

func TestAnEmptyRun(t *testing.T) {
	run := testkit.NewAgent(t).Finish()
	testkit.Has(t, run.Text("report.txt"), "No spans were recorded")
	testkit.Equal(t, run.Summary("[wall_ms,spans,occupancy]"), `[0,0,{"peak":0,"mean":0}]`)
}

func TestBadArguments(t *testing.T) {
	file := filepath.Join(testkit.Write(t, t.TempDir(), "file", ""), "file")
	_, err := exporters.New(filepath.Join(file, "out"))
	testkit.Has(t, fmt.Sprint(err), "cannot write the run folder", "not a directory")
	_, err = exporters.New(t.TempDir(), exporters.WithStage("x", "think"),
		exporters.WithSpanLimit(0), exporters.WithDiskLimit(-1))
	testkit.Has(t, fmt.Sprint(err), `"think" is no stage`, "span limit", "disk limit")
}

func TestBehindABatcher(t *testing.T) {
	run := testkit.Folder{T: t, Dir: t.TempDir()}
	exporter, err := exporters.New(run.Dir)
	testkit.Must(t, err)
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter))
	emit(provider.Tracer("agent"), 3)
	testkit.Must(t, provider.Shutdown(t.Context()))
	testkit.Equal(t, run.Summary("[spans,lost.local]"), "[3,null]")
	testkit.Has(t, run.Text("report.txt"), "behind a batcher")
}

func TestABurstArrivesWhole(t *testing.T) {
	agent := testkit.NewAgent(t)
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() { emit(agent.Tracer, 50_000) })
	}
	all.Wait()
	run := agent.Finish()
	testkit.Equal(t, run.Summary("[spans,lost.local,passes.unfinished]"), "[400000,0,0]")
	trace := run.Text("trace.jsonl")
	testkit.Equal(t, strings.Count(trace, `"spanId"`)-strings.Count(trace, "stagebar.unfinished"), 400_000)
}

func TestOpenCallsAreWrittenAndTheLastCopyWins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		forwarded := tracetest.NewInMemoryExporter()
		agent := testkit.NewAgent(t, exporters.WithForward(forwarded))
		otelocc.Start(t.Context(), "hung", otelocc.WithTracerProvider(agent.Traces))
		_, slow := otelocc.Start(t.Context(), "slow", otelocc.WithTracerProvider(agent.Traces))
		emit(agent.Tracer, 1)
		time.Sleep(900 * time.Millisecond)
		testkit.Has(t, agent.Text("trace.jsonl"), `"work"`)
		time.Sleep(time.Hour)
		copies := strings.Count(agent.Text("trace.jsonl"), `"execute_tool hung"`)
		if copies < 60 || copies > 100 {
			t.Errorf("there are %d copies after an hour", copies)
		}
		slow.End()
		time.Sleep(time.Second)
		testkit.Must(t, agent.Exporter.ForceFlush(t.Context()))
		testkit.Equal(t, agent.Summary("[spans,running]"), "[3,true]")
		testkit.Equal(t, len(forwarded.GetSpans()), 2)

		calls := agent.Finish().Table("calls.csv")
		calls.Where("name", "hung").Only(t).Want(t, "status", "unfinished", "total_ms", "3601900.000")
		calls.Where("name", "slow").Only(t).Want(t, "status", "ok", "total_ms", "3600900.000")
	})
}

// contentKeys are attributes in which other instrumentation puts prompts, replies or secrets.
const contentKeys = `gen_ai.input.messages gen_ai.output.messages gen_ai.system_instructions gen_ai.prompt
	gen_ai.prompt.0.content gen_ai.completion.0.content gen_ai.tool.call.arguments gen_ai.tool.call.result
	ai.prompt.messages ai.response.text ai.response.toolCalls ai.response.object ai.toolCall.args ai.value
	input.value output.value llm.input_messages.0.message.content llm.prompts llm.invocation_parameters
	retrieval.documents.0.document.content traceloop.entity.input
	gcp.vertex.agent.llm_request gcp.vertex.agent.tool_response user_prompt
	full_command url.query db.statement http.request.header.x-api-key http.request.header.x-request-id api_key error
	search.queries logfire.msg chat.history gen_ai.request.system llm.response.raw`

func TestContentIsLeftOutLocallyAndForwardedUntouched(t *testing.T) {
	var attrs []attribute.KeyValue
	for key := range strings.FieldsSeq(contentKeys) {
		attrs = append(attrs, attribute.String(key, "CANARY"))
	}
	attrs = append(attrs,
		attribute.String("url.full", "https://me:CANARY@host/path?q=\"a b\"&key=CANARY"),
		attribute.String("http.target", "/path?key=CANARY"),
		attribute.StringSlice("links", []string{"see https://host/a?CANARY"}),
		attribute.String("gen_ai.operation.name", "chat"), attribute.String("gen_ai.response.model", "m"),
		attribute.Int("gen_ai.usage.input_tokens", 5), attribute.String("gen_ai.agent.name", "kept"))
	record := func(opts ...exporters.Option) testkit.Folder {
		forwarded := tracetest.NewInMemoryExporter()
		agent := testkit.NewAgent(t, append(opts, exporters.WithForward(forwarded))...)
		_, span := agent.Tracer.Start(t.Context(), "GET /path?key=CANARY", trace.WithAttributes(attrs...))
		span.RecordError(errors.New("CANARY"))
		span.AddEvent("GET https://host/?key=CANARY", trace.WithAttributes(attribute.String("content", "CANARY")))
		span.SetStatus(codes.Error, "CANARY")
		span.End()
		testkit.Must(t, agent.Exporter.ForceFlush(t.Context()))
		testkit.Equal(t, forwarded.GetSpans()[0].Attributes, attrs)
		return agent.Finish()
	}
	run := record()
	testkit.Lacks(t, run.Text("trace.jsonl")+run.Text("calls.csv")+run.Text("report.txt"), "CANARY")
	testkit.Has(t, run.Text("trace.jsonl"), `"https://host/path"`, `"kept"`)
	run.Table("calls.csv").Only(t).Want(t, "kind", "model", "model", "m", "input_tokens", "5", "status", "error")
	withContent := record(exporters.WithContent()).Text("trace.jsonl")
	testkit.Has(t, withContent, `"gen_ai.input.messages","value":{"stringValue":"CANARY"}`, "key=CANARY")
}

func TestWithStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		agent := testkit.NewAgent(t, exporters.WithStage("index/*", "walk"), exporters.WithStage("ask", "wire"))
		for _, name := range []string{"index/a/b", "ask", "think"} {
			_, span := agent.Tracer.Start(t.Context(), name)
			time.Sleep(time.Millisecond)
			span.End()
		}
		const figures = "[stages.walk.ms,stages.wire.ms,stages.other.ms,wire.model_calls]"
		testkit.Equal(t, agent.Finish().Summary(figures), "[1,1,1,1]")
	})
}

func TestTooManyOpenSpansAreCountedAsLost(t *testing.T) {
	agent := testkit.NewAgent(t)
	for range 100_003 {
		agent.Tracer.Start(t.Context(), "leak")
	}
	emit(agent.Tracer, 1)
	testkit.Has(t, fmt.Sprint(agent.Exporter.Shutdown(t.Context())), "3 spans did not reach")
}
