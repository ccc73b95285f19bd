package capture

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"sync"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/relay"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/traceio"
	"github.com/stagebar/stagebar/internal/dialect"
	"github.com/stagebar/stagebar/internal/jsonscan"
	"github.com/stagebar/stagebar/internal/otlpenv"
)

// maxRequest is the largest OTLP request, after decompression.
const maxRequest = 64 << 20

var errTooLarge = errors.New("the request is over the limit of 64 MiB")

// receiver takes OTLP over gRPC and HTTP on one port, so the child may use either.
type receiver struct {
	record func(ptrace.Traces)
	relays map[otlpenv.Signal]*relay.Queue
	grpc   *grpc.Server
	// unsampled has the ids of traces that the child sends only because we asked.
	unsampled sync.Map
}

func newReceiver(record func(ptrace.Traces), relays map[otlpenv.Signal]*relay.Queue) *receiver {
	r := &receiver{record: record, relays: relays}
	r.grpc = grpc.NewServer(grpc.ForceServerCodecV2(relay.RawCodec{}), grpc.MaxRecvMsgSize(maxRequest),
		grpc.UnknownServiceHandler(r.serveGRPC))
	return r
}

func (r *receiver) serveGRPC(_ any, stream grpc.ServerStream) error {
	called, _ := grpc.MethodFromServerStream(stream)
	for signal, method := range relay.Methods {
		if method != called {
			continue
		}
		var request, empty []byte
		if err := stream.RecvMsg(&request); err != nil {
			return refuse(signal, err)
		}
		if err := r.accept(signal, request, false); err != nil {
			return status.Error(codes.InvalidArgument, refuse(signal, err).Error())
		}
		return stream.SendMsg(&empty)
	}
	return status.Error(codes.Unimplemented, "this is an OTLP receiver")
}

// refuse tells the user too, since exporters mostly keep quiet about it.
func refuse(signal otlpenv.Signal, err error) error {
	otel.Handle(fmt.Errorf("stagebar: refused %s from the command: %w", signal, err))
	return err
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	contentType, _, _ := mime.ParseMediaType(req.Header.Get("Content-Type")) // A wrong one is refused below.
	if req.ProtoMajor == 2 && strings.HasPrefix(contentType, "application/grpc") {
		r.grpc.ServeHTTP(w, req)
		return
	}
	signal := otlpenv.Signal(strings.TrimPrefix(req.URL.Path, "/v1/"))
	switch _, known := relay.Methods[signal]; {
	case !known:
		http.NotFound(w, req)
		return
	case req.Method != http.MethodPost:
		http.Error(w, "OTLP is sent by POST", http.StatusMethodNotAllowed)
		return
	case contentType != relay.TypeJSON && contentType != relay.TypeProtobuf:
		http.Error(w, "OTLP is sent as protobuf or JSON", http.StatusUnsupportedMediaType)
		return
	}
	body, err := readBody(req)
	if err == nil {
		err = r.accept(signal, body, contentType == relay.TypeJSON)
	}
	switch {
	case errors.Is(err, errTooLarge):
		http.Error(w, refuse(signal, err).Error(), http.StatusRequestEntityTooLarge)
	case err != nil:
		http.Error(w, refuse(signal, err).Error(), http.StatusBadRequest)
	default:
		if w.Header().Set("Content-Type", contentType); contentType == relay.TypeJSON {
			_, _ = io.WriteString(w, "{}") // It fails only if the child has gone.
		}
	}
}

func readBody(req *http.Request) (data []byte, err error) {
	var body io.Reader = req.Body
	if req.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	}
	if data, err = io.ReadAll(io.LimitReader(body, maxRequest+1)); len(data) > maxRequest {
		return nil, errTooLarge
	}
	return data, err
}

// accept relays a request as it came, and records it if it has spans.
func (r *receiver) accept(signal otlpenv.Signal, body []byte, isJSON bool) (err error) {
	queue := r.relays[signal]
	if signal != otlpenv.Traces && queue == nil {
		return nil
	}
	if isJSON && jsonscan.Depth(body) > traceio.MaxDepth {
		return fmt.Errorf("the JSON is nested deeper than the limit of %d", traceio.MaxDepth)
	}
	message, traces := relay.NewMessage(signal), ptrace.NewTraces()
	switch {
	case isJSON && signal == otlpenv.Traces:
		traces, err = traceio.DecodeOTLP(body)
		message = ptraceotlp.NewExportRequestFromTraces(traces)
	case isJSON:
		err = message.UnmarshalJSON(body)
	case signal == otlpenv.Traces:
		traces, err = (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(body)
	}
	if err == nil && isJSON && queue != nil {
		body, err = message.MarshalProto()
	}
	if err != nil {
		return err
	}
	if queue != nil {
		r.relay(queue, body, traces)
	}
	if err := traceio.CheckTimes(traces); err != nil {
		return err
	}
	r.record(traces)
	return nil
}

func (r *receiver) relay(queue *relay.Queue, body []byte, traces ptrace.Traces) {
	sampled := func(span ptrace.Span) bool {
		_, unsampled := r.unsampled.Load(trace.TraceID(span.TraceID()))
		return !unsampled
	}
	for span := range dialect.Spans(traces) {
		if !sampled(span) {
			rest := ptrace.NewTraces()
			traces.CopyTo(rest)
			if traceio.Keep(rest, sampled); rest.SpanCount() == 0 {
				return
			}
			traces = rest
			body, _ = (&ptrace.ProtoMarshaler{}).MarshalTraces(rest) // It writes to memory.
			break
		}
	}
	queue.Add(body, int64(traces.SpanCount()))
}
