package relay

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	os.Exit(m.Run())
}

func senderTo(t *testing.T, url string) *Sender {
	target, err := otlpenv.ReadTarget(otlpenv.Traces, url)
	testkit.Must(t, err)
	sender, err := NewSender(target)
	testkit.Must(t, err)
	t.Cleanup(sender.Close)
	return sender
}

// inProcess serves without a socket, so that a test's clock can be a fake one.
type inProcess http.HandlerFunc

func (h inProcess) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(w, req)
	return w.Result(), nil
}

func TestRetriesOverHTTP(t *testing.T) {
	for name, c := range map[string]struct {
		status, failures int
		retryAfter       string
		tries            int
		waited           time.Duration // if the collector has set it
		err              string
	}{
		"seconds":           {429, 1, "3", 2, 3 * time.Second, ""},
		"a date":            {503, 1, "Sat, 01 Jan 2000 00:00:07 GMT", 2, 7 * time.Second, ""},
		"asked again":       {429, 9, "2", 10, 18 * time.Second, ""},
		"asked for an hour": {429, 9, "3600", 1, 0, "status 429, and asked to wait 1h0m0s"},
		"no advice":         {502, 2, "soon", 3, 0, ""},
		"never better":      {504, 99, "", maxTries, 0, "status 504"},
		"not retryable":     {500, 99, "1", 1, 0, "status 500"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sender, tries, start := senderTo(t, "http://127.0.0.1:1"), 0, time.Now()
				sender.http.Transport = inProcess(func(w http.ResponseWriter, _ *http.Request) {
					tries++
					if tries <= c.failures {
						w.Header().Set("Retry-After", c.retryAfter)
						w.WriteHeader(c.status)
					}
				})
				_, err := sender.Send(t.Context(), nil)
				testkit.Equal(t, err == nil, c.err == "")
				testkit.Has(t, fmt.Sprint(err), c.err)
				testkit.Equal(t, tries, c.tries)
				if c.waited > 0 {
					testkit.Equal(t, time.Since(start), c.waited)
				}
			})
		})
	}
}

func TestTheCollectorsReasonIsPassedOn(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-key=CANARY")
	encoded, err := proto.Marshal(status.New(codes.InvalidArgument, "bad key CANARY").Proto())
	testkit.Must(t, err)
	for contentType, body := range map[string]string{
		TypeProtobuf: string(encoded), TypeJSON: `{"code":3,"message":"bad key CANARY"}`,
		"text/plain; charset=utf-8": "bad key\nCANARY\n",
	} {
		collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, body)
		}))
		_, err := senderTo(t, collector.URL).Send(t.Context(), nil)
		collector.Close()
		testkit.Equal(t, fmt.Sprint(err), "the collector answered with status 400: bad key REDACTED")
	}
}

func TestAMereOKIsASuccess(t *testing.T) {
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", TypeJSON)
		fmt.Fprint(w, "OK")
	}))
	defer collector.Close()
	rejected, err := senderTo(t, collector.URL).Send(t.Context(), nil)
	testkit.Must(t, err)
	testkit.Equal(t, rejected, Rejection{})
}

// failsOnce is a gRPC collector.
type failsOnce struct {
	ptraceotlp.UnimplementedGRPCServer
	failure error
	tries   atomic.Int64
}

func (s *failsOnce) Export(context.Context, ptraceotlp.ExportRequest) (ptraceotlp.ExportResponse, error) {
	if s.tries.Add(1) == 1 {
		return ptraceotlp.NewExportResponse(), s.failure
	}
	return ptraceotlp.NewExportResponse(), nil
}

func TestRetriesOverGRPC(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
	const delay = 500 * time.Millisecond
	retryInfo := &errdetails.RetryInfo{RetryDelay: durationpb.New(delay)}
	throttled, err := status.New(codes.ResourceExhausted, "slow down").WithDetails(retryInfo)
	testkit.Must(t, err)
	for _, c := range []struct {
		failure *status.Status
		atLeast time.Duration
		want    string
	}{
		{throttled, delay, "<nil>"},
		{status.New(codes.Aborted, ""), 0, "<nil>"},
		{status.New(codes.ResourceExhausted, "too large"), 0, "gRPC status ResourceExhausted: too large"},
		{status.New(codes.Unauthenticated, "no key"), 0, "gRPC status Unauthenticated: no key"},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.Must(t, err)
		server := grpc.NewServer()
		ptraceotlp.RegisterGRPCServer(server, &failsOnce{failure: c.failure.Err()})
		go func() { _ = server.Serve(listener) }()
		start := time.Now()
		_, err = senderTo(t, "http://"+listener.Addr().String()).Send(t.Context(), nil)
		server.Stop()
		testkit.Equal(t, fmt.Sprint(err), c.want)
		if took := time.Since(start); took < c.atLeast {
			t.Errorf("after %v, Send took %v, want at least %v", c.failure, took, c.atLeast)
		}
	}
}

func TestAQueueThatClosesDuringAWaitCountsItsSpans(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sender, lost := senderTo(t, "http://127.0.0.1:1"), int64(0)
		sender.http.Transport = inProcess(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "30")
			w.WriteHeader(http.StatusTooManyRequests)
		})
		queue := NewQueue(sender, func(spans int64) { lost += spans })
		queue.Add(nil, 3)
		queue.Add(nil, 4)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		queue.Close(ctx)
		testkit.Equal(t, lost, 7)
		testkit.Equal(t, time.Since(start), time.Second)
	})
}
