// Package receiver takes a command's OTLP, over gRPC and HTTP on one port. Requests go
// in. Their spans come out to be recorded, and each signal is passed on to the
// collector that the user had named, if any.
package receiver

import (
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/codec"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/relay"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/ingest/scrub"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
	"github.com/stagebar/stagebar/internal/wire/jsonscan"
)

// mostWarnings bounds the lines that we write into the command's terminal.
const mostWarnings = 10

// Config says where what is received goes.
type Config struct {
	// Record takes over the spans of a client's request, and the number that were left out of it.
	Record func(traces ptrace.Traces, client netip.AddrPort, rejected int64)
	// Unchanged has a queue for each signal that the command was sending to a collector already.
	Unchanged map[otlpenv.Signal]*relay.Queue
	// Cleaned are the queues for spans that go to a collector only because of stagebar.
	// Logs and metrics cannot be cleaned, so they have no such way.
	Cleaned []*relay.Queue
	// Warn is told once of each kind of refusal, since exporters mostly keep quiet about them.
	Warn func(string)
}

// Receiver is an HTTP handler. For gRPC its server must allow HTTP/2.
type Receiver struct {
	config  Config
	grpc    *grpc.Server
	local   sync.Map // the ids of traces that are not passed on
	refused atomic.Int64

	mu     sync.Mutex
	warned map[string]bool
}

// New returns a receiver.
func New(config Config) *Receiver {
	r := &Receiver{config: config, warned: map[string]bool{}}
	r.grpc = grpc.NewServer(grpc.ForceServerCodecV2(relay.RawCodec{}), grpc.MaxRecvMsgSize(maxRequest),
		grpc.UnknownServiceHandler(r.serveGRPC))
	return r
}

// KeepLocal says that a trace is to be recorded, but not passed on.
func (r *Receiver) KeepLocal(id trace.TraceID) { r.local.Store(id, true) }

// Refused returns the number of requests that were refused whole, and may have held spans.
func (r *Receiver) Refused() int64 { return r.refused.Load() }

// refuse counts a request and tells the user. The signal is empty if it is not known.
func (r *Receiver) refuse(signal otlpenv.Signal, cause error) {
	if signal != otlpenv.Logs && signal != otlpenv.Metrics {
		r.refused.Add(1)
	}
	if signal == "" {
		signal = "a request"
	}
	r.warn(fmt.Sprintf("refused %s from the command: %v", signal, cause))
}

func (r *Receiver) warn(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.warned[text] && len(r.warned) < mostWarnings {
		r.warned[text] = true
		r.config.Warn(text)
	}
}

// accept takes a request, and returns the answer to it. That is empty but for a partial
// success, and an empty answer is the same for every signal.
func (r *Receiver) accept(
	client string, signal otlpenv.Signal, body []byte, isJSON bool,
) (answer ptraceotlp.ExportResponse, err error) {
	// gRPC calls this on a goroutine of its own, where a panic would end the run.
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("stagebar failed on these %s", signal)
		}
	}()
	answer = ptraceotlp.NewExportResponse()
	if signal != otlpenv.Traces {
		return answer, r.relayOther(signal, body, isJSON)
	}
	decode, original := codec.OTLPProto, body
	if isJSON {
		decode, original = codec.OTLPJSON, nil
	}
	traces, err := decode(body)
	if err != nil {
		return answer, err
	}
	r.relayTraces(traces, original)

	rejected, cause := dropUntimed(traces)
	if rejected > 0 {
		answer.PartialSuccess().SetRejectedSpans(rejected)
		answer.PartialSuccess().SetErrorMessage(cause.Error())
		r.warn("left out spans of the command that have no real timestamps; the report counts them as lost")
	}
	address, _ := netip.ParseAddrPort(client) // One that is not valid belongs to no process.
	r.config.Record(traces, address, rejected)
	return answer, nil
}

// dropUntimed removes the spans that cannot be placed in time, and returns the first one's fault.
func dropUntimed(traces ptrace.Traces) (dropped int64, cause error) {
	dialect.Keep(traces, func(span ptrace.Span) bool {
		err := codec.CheckTimes(span)
		if err == nil {
			return true
		}
		if dropped == 0 {
			cause = err
		}
		dropped++
		return false
	})
	return dropped, cause
}

// relayOther passes on logs or metrics, which are not read.
func (r *Receiver) relayOther(signal otlpenv.Signal, body []byte, isJSON bool) (err error) {
	queue := r.config.Unchanged[signal]
	if queue == nil {
		return nil
	}
	if isJSON {
		if jsonscan.Depth(body) > codec.MaxDepth {
			return fmt.Errorf("the JSON is nested deeper than the limit of %d", codec.MaxDepth)
		}
		message := relay.NewMessage(signal)
		if message.UnmarshalJSON(body) != nil {
			return errNotOTLP
		}
		body, _ = message.MarshalProto() // It writes to memory.
	}
	queue.Add(body, 0)
	return nil
}

// relayTraces passes on the spans. protobuf is the request itself, if it came in that form.
func (r *Receiver) relayTraces(traces ptrace.Traces, protobuf []byte) {
	if queue := r.config.Unchanged[otlpenv.Traces]; queue != nil {
		sampled := r.sampled(traces)
		if protobuf != nil && sampled.SpanCount() == traces.SpanCount() {
			queue.Add(protobuf, int64(traces.SpanCount())) // with any field that is too new for us
		} else {
			send(sampled, queue)
		}
	}
	if len(r.config.Cleaned) > 0 {
		sampled := r.sampled(traces)
		scrub.Traces(sampled)
		scrub.Outgoing(sampled)
		send(sampled, r.config.Cleaned...)
	}
}

// sampled returns a copy of traces, without those that are kept local.
func (r *Receiver) sampled(traces ptrace.Traces) ptrace.Traces {
	rest := ptrace.NewTraces()
	traces.CopyTo(rest)
	dialect.Keep(rest, func(span ptrace.Span) bool {
		_, local := r.local.Load(trace.TraceID(span.TraceID()))
		return !local
	})
	return rest
}

func send(traces ptrace.Traces, queues ...*relay.Queue) {
	if traces.SpanCount() == 0 {
		return
	}
	protobuf, _ := (&ptrace.ProtoMarshaler{}).MarshalTraces(traces) // It writes to memory.
	for _, queue := range queues {
		queue.Add(protobuf, int64(traces.SpanCount()))
	}
}
