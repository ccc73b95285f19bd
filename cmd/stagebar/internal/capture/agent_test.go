package capture_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/contrib/propagators/envcar"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/testkit"
)

const (
	// agentArgument makes the test binary act as an agent, and take the steps that follow.
	agentArgument   = "act-as-agent"
	baseURLVariable = "MODEL_BASE_URL"
	// secret is the text of the agent's prompt.
	secret = "CANARY"
)

func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != agentArgument {
		testkit.Isolate()
		os.Exit(m.Run())
	}
	for _, step := range os.Args[2:] {
		if err := takeStep(step); err != nil {
			log.Fatalf("%s: %v", step, err)
		}
	}
}

func takeStep(step string) error {
	receiver := cmp.Or(os.Getenv(receiverVariable), os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"))
	switch verb, argument, _ := strings.Cut(step, "="); verb {
	case "span":
		return post(receiver+"/v1/traces", spanJSON(argument, trace.SpanID{}))
	case "orphan":
		return post(receiver+"/v1/traces", spanJSON(argument, trace.SpanID{9}))
	case "garbage":
		return post(receiver+"/v1/traces", "{")
	case "log":
		return post(receiver+"/v1/logs", `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"eventName":"a log"}]}]}]}`)
	case "call":
		return post(os.Getenv(baseURLVariable)+"/chat/completions",
			`{"model":"m","messages":[{"role":"user","content":"`+secret+`"}]}`)
	case "hook": // It lasts until the agent's input ends.
		hook := exec.Command("cat")
		hook.Stdin, hook.Env = io.MultiReader(os.Stdin), append(os.Environ(), argument+"=1")
		return hook.Run()
	case "fail":
		os.Exit(3)
	}
	return errors.ErrUnsupported
}

// spanJSON returns a span with a prompt in it. Without a parent, it is below the pass's root.
func spanJSON(name string, parent trace.SpanID) string {
	root := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), &envcar.Carrier{}))
	traces := ptrace.NewTraces()
	s := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	s.SetName(name)
	s.SetTraceID(cmp.Or(pcommon.TraceID(root.TraceID()), pcommon.TraceID{1})) // A warm-up has no root.
	s.SetSpanID(pcommon.SpanID{1})
	s.SetParentSpanID(pcommon.SpanID(cmp.Or(parent, root.SpanID())))
	s.SetStartTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	s.SetEndTimestamp(s.StartTimestamp() + 1000)
	s.Attributes().PutStr("gen_ai.input.messages", secret)
	text, _ := (&ptrace.JSONMarshaler{}).MarshalTraces(traces) // It writes to memory.
	return string(text)
}

func post(url, body string) error {
	res, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		return err
	}
	defer res.Body.Close()
	_, err = io.Copy(io.Discard, res.Body)
	return err
}

// receiverVariable is how the agent's preset names the receiver, whatever collector the user has.
const receiverVariable = "AGENT_RECEIVER"
