package relay

import (
	"context"
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// retryableCodes are those that OTLP says to retry in any case.
var retryableCodes = []codes.Code{
	codes.Canceled, codes.DeadlineExceeded, codes.Aborted, codes.OutOfRange, codes.Unavailable, codes.DataLoss,
}

// invoke sends a request once, over gRPC.
func (s *Sender) invoke(ctx context.Context, request []byte) (Rejection, error) {
	options := []grpc.CallOption{grpc.ForceCodecV2(RawCodec{})}
	if s.settings.Gzip {
		options = append(options, grpc.UseCompressor(gzip.Name))
	}
	for name := range s.settings.Headers {
		ctx = metadata.AppendToOutgoingContext(ctx, name, s.settings.Headers.Get(name))
	}
	var answer []byte
	if err := s.grpc.Invoke(ctx, Methods[s.target.Signal], &request, &answer, options...); err != nil {
		return Rejection{}, s.grpcFailure(status.Convert(err))
	}
	return s.rejectionIn(answer, ptraceotlp.ExportResponse.UnmarshalProto), nil
}

func (s *Sender) grpcFailure(st *status.Status) error {
	err := fmt.Errorf("gRPC status %s%s", st.Code(), s.because(st.Message()))
	var retryInfo *errdetails.RetryInfo
	for _, detail := range st.Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			retryInfo = info
		}
	}
	// An exhausted server says with RetryInfo that it will recover. Without it, the
	// request is just too large.
	if slices.Contains(retryableCodes, st.Code()) || st.Code() == codes.ResourceExhausted && retryInfo != nil {
		return transientError{err, retryInfo.GetRetryDelay().AsDuration()}
	}
	return err
}
