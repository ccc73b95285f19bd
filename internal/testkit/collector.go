package testkit

import (
	"compress/gzip"
	"context"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
)

// Collector is an OTLP receiver on loopback, for gRPC and HTTP, that keeps what it gets.
type Collector struct {
	*httptest.Server
	Status atomic.Int32 // if set, each HTTP request is answered with it
	Reject atomic.Int64 // spans to reject in each request

	mu       sync.Mutex
	spans    []ptrace.Span
	text     strings.Builder
	requests []*http.Request
}

// NewCollector starts a collector, which is closed when the test ends.
func NewCollector(t testing.TB) *Collector {
	c := newCollector(t)
	c.Start()
	return c
}

// NewTLSCollector also returns the path of the certificate to trust.
func NewTLSCollector(t testing.TB) (c *Collector, certificate string) {
	c = newCollector(t)
	c.EnableHTTP2 = true
	c.StartTLS()
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Certificate().Raw})
	return c, filepath.Join(Write(t, t.TempDir(), "ca.pem", string(text)), "ca.pem")
}

func newCollector(t testing.TB) *Collector {
	c, services := &Collector{}, grpc.NewServer()
	ptraceotlp.RegisterGRPCServer(services, &traceService{c: c})
	pmetricotlp.RegisterGRPCServer(services, &metricService{c: c})
	c.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		c.requests = append(c.requests, r.Clone(context.Background()))
		c.mu.Unlock()
		if strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
			services.ServeHTTP(w, r)
		} else if status := c.Status.Load(); status != 0 {
			w.WriteHeader(int(status))
		} else if err := c.serveHTTP(w, r); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	}))
	c.Config.Protocols = new(http.Protocols)
	c.Config.Protocols.SetHTTP1(true)
	c.Config.Protocols.SetHTTP2(true)
	c.Config.Protocols.SetUnencryptedHTTP2(true)
	t.Cleanup(c.Close)
	return c
}

func (c *Collector) serveHTTP(w http.ResponseWriter, r *http.Request) (err error) {
	var source io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		if source, err = gzip.NewReader(source); err != nil {
			return err
		}
	}
	body, err := io.ReadAll(source)
	if err != nil || !strings.HasSuffix(r.URL.Path, "/v1/traces") {
		c.keep(body)
		return err
	}
	request := ptraceotlp.NewExportRequest()
	if r.Header.Get("Content-Type") == "application/json" {
		err = request.UnmarshalJSON(body)
	} else {
		err = request.UnmarshalProto(body)
	}
	if err != nil {
		return err
	}
	answer, err := c.export(request).MarshalProto()
	w.Header().Set("Content-Type", "application/x-protobuf")
	_, _ = w.Write(answer)
	return err
}

func (c *Collector) keep(data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.text.Write(data)
}

func (c *Collector) export(request ptraceotlp.ExportRequest) ptraceotlp.ExportResponse {
	text, _ := request.MarshalJSON()
	c.keep(text)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spans = slices.AppendSeq(c.spans, dialect.Spans(request.Traces()))
	response := ptraceotlp.NewExportResponse()
	if rejected := c.Reject.Load(); rejected > 0 {
		response.PartialSuccess().SetRejectedSpans(rejected)
		response.PartialSuccess().SetErrorMessage("too old")
	}
	return response
}

type traceService struct {
	ptraceotlp.UnimplementedGRPCServer
	c *Collector
}

func (s *traceService) Export(_ context.Context, request ptraceotlp.ExportRequest) (ptraceotlp.ExportResponse, error) {
	return s.c.export(request), nil
}

type metricService struct {
	pmetricotlp.UnimplementedGRPCServer
	c *Collector
}

func (s *metricService) Export(
	_ context.Context, request pmetricotlp.ExportRequest,
) (pmetricotlp.ExportResponse, error) {
	data, err := request.MarshalProto()
	s.c.keep(data)
	return pmetricotlp.NewExportResponse(), err
}

// Spans returns the spans so far.
func (c *Collector) Spans() []ptrace.Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

// Names returns their names, sorted.
func (c *Collector) Names() (names []string) {
	for _, span := range c.Spans() {
		names = append(names, span.Name())
	}
	slices.Sort(names)
	return names
}

// Text returns all that arrived: traces as JSON, and other signals as they came.
func (c *Collector) Text() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.String()
}

// Requests returns the requests so far, without their bodies.
func (c *Collector) Requests() []*http.Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.requests)
}
