package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"go.opentelemetry.io/contrib/propagators/envcar"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/exporters"
	"github.com/stagebar/stagebar/otelocc"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// testAgent is another process, for the tests of "run" and of kills. Each
// argument is a step.
func testAgent(steps []string) {
	ctx, shutdown := context.Background(), func(context.Context) error { return nil }
	for _, step := range steps {
		switch name, value, _ := strings.Cut(step, "="); name {
		case "otel":
			shutdown = must(exporters.Setup(ctx, "own"))
			ctx = otel.GetTextMapPropagator().Extract(ctx, &envcar.Carrier{})
		case "chat": // a call to $BASE_URL, with a span of the agent's own if it has OpenTelemetry
			_, span := otel.Tracer("agent").Start(ctx, "chat", trace.WithAttributes(
				attribute.String("gen_ai.operation.name", "chat"), attribute.String("gen_ai.input.messages", "CANARY-prompt")))
			req := must(http.NewRequest(http.MethodPost, os.Getenv("BASE_URL")+"/chat/completions?key=CANARY-query",
				strings.NewReader(`{"model":"m","messages":[{"role":"user","content":"CANARY-text"}],"stream":true,`+
					`"stream_options":{"include_usage":true}}`)))
			req.Header.Set("Authorization", "Bearer CANARY-key")
			res := must(http.DefaultClient.Do(req))
			must(io.Copy(io.Discard, res.Body))
			_ = res.Body.Close()
			span.End()
		case "stream": // a call that does not ask for its tokens
			res := must(http.Post(os.Getenv("BASE_URL")+"/chat/completions", "application/json",
				strings.NewReader(`{"model":"m","messages":[{"role":"user","content":"go"}],"stream":true}`)))
			must(io.Copy(io.Discard, res.Body))
			_ = res.Body.Close()
		case "listen": // as a service that nobody asks for a while
			listener := must(net.Listen("tcp", "127.0.0.1:0"))
			time.Sleep(1500 * time.Millisecond)
			_ = listener.Close()
		case "bare": // the SDK alone, whose resource does not say which process this is
			provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(must(otlptracehttp.New(ctx))))
			otel.SetTracerProvider(provider)
			shutdown = provider.Shutdown
		case "flush":
			must(0, otel.GetTracerProvider().(*sdktrace.TracerProvider).ForceFlush(ctx))
		case "loop": // two calls to $BASE_URL, around a tool that the agent may time
			loop(ctx, value == "timed")
		case "sh": // a tool that is a shell command
			must(exec.Command("sh", "-c", value).Output())
		case "obey":
			obey()
		case "ask": // a line from a person
			fmt.Println("ready")
			must(bufio.NewReader(os.Stdin).ReadString('\n'))
		case "tool":
			_, call := otelocc.Start(ctx, value)
			call.End()
		case "open":
			otelocc.Start(ctx, value)
		case "burst":
			burst(must(strconv.Atoi(value)))
		case "pack":
			walkAndPack(value)
		case "cat":
			must(io.Copy(os.Stdout, os.Stdin))
		case "print":
			fmt.Println(os.Getenv(value))
		case "trap":
			signals := make(chan os.Signal, 1)
			signal.Notify(signals, syscall.SIGTERM, os.Interrupt)
			fmt.Println("ready")
			<-signals
		case "hang":
			fmt.Println("ready")
			time.Sleep(time.Hour)
		case "exit":
			_ = shutdown(ctx)
			os.Exit(must(strconv.Atoi(value)))
		}
	}
	must(0, shutdown(ctx))
}

func loop(ctx context.Context, timed bool) {
	send := func(messages string) {
		res := must(http.Post(os.Getenv("BASE_URL")+"/chat/completions", "application/json",
			strings.NewReader(`{"model":"m","messages":[{"role":"user","content":"go"}`+messages+`]}`)))
		must(io.Copy(io.Discard, res.Body))
		_ = res.Body.Close()
	}
	send("")
	if timed {
		_, span := otel.Tracer("agent").Start(ctx, "execute_tool look",
			trace.WithAttributes(attribute.String("gen_ai.operation.name", "execute_tool")))
		span.End()
	}
	send(`,{"role":"tool","tool_call_id":"a","content":"ok"}`)
}
