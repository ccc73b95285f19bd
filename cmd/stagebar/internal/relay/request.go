package relay

import (
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc/mem"

	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

// Message is an OTLP request of any signal.
type Message interface {
	MarshalProto() ([]byte, error)
	UnmarshalProto([]byte) error
	MarshalJSON() ([]byte, error)
	UnmarshalJSON([]byte) error
}

// NewMessage returns an empty request.
func NewMessage(signal otlpenv.Signal) Message {
	switch signal {
	case otlpenv.Metrics:
		return pmetricotlp.NewExportRequest()
	case otlpenv.Logs:
		return plogotlp.NewExportRequest()
	default:
		return ptraceotlp.NewExportRequest()
	}
}

// Methods has the gRPC method of each signal.
var Methods = map[otlpenv.Signal]string{
	otlpenv.Traces:  "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
	otlpenv.Metrics: "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
	otlpenv.Logs:    "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
}

// RawCodec makes gRPC pass a *[]byte as it is, so that one path serves all signals.
type RawCodec struct{}

// Name says that the bytes are protobuf.
func (RawCodec) Name() string { return "proto" }

// Marshal implements gRPC's CodecV2.
func (RawCodec) Marshal(v any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(*v.(*[]byte))}, nil
}

// Unmarshal implements gRPC's CodecV2.
func (RawCodec) Unmarshal(data mem.BufferSlice, v any) error {
	*v.(*[]byte) = data.Materialize()
	return nil
}
