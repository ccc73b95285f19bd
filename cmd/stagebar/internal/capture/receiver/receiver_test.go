package receiver

import (
	"bytes"
	"compress/gzip"
	"context"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"runtime"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/relay"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
	"github.com/stagebar/stagebar/internal/testkit"
)

// fixture is a receiver, with all that came out of it.
type fixture struct {
	*Receiver
	mu                 sync.Mutex
	recorded, rejected int64
	warnings           string
}

func newFixture(config Config) *fixture {
	f := &fixture{}
	config.Record = func(traces ptrace.Traces, _ netip.AddrPort, rejected int64) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.recorded, f.rejected = f.recorded+int64(traces.SpanCount()), f.rejected+rejected
	}
	config.Warn = func(text string) { f.warnings += text + "\n" }
	f.Receiver = New(config)
	return f
}

func (f *fixture) post(path, contentType, encoding string, body []byte) *httptest.ResponseRecorder {
	req, res := httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body)), httptest.NewRecorder()
	req.Header = http.Header{"Content-Type": {contentType}, "Content-Encoding": {encoding}}
	f.ServeHTTP(res, req)
	return res
}

// request has spans with a prompt, and then some with no times.
func request(good, untimed int) ptraceotlp.ExportRequest {
	traces := ptrace.NewTraces()
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for i := range good + untimed {
		span := spans.AppendEmpty()
		span.SetName("chat")
		span.SetTraceID(pcommon.TraceID{1})
		span.SetSpanID(pcommon.SpanID{byte(i + 1)})
		span.Attributes().PutStr("ai.prompt", "CANARY")
		if i < good {
			span.SetStartTimestamp(17e17)
			span.SetEndTimestamp(17e17 + 1e9)
		}
	}
	return ptraceotlp.NewExportRequestFromTraces(traces)
}

func encoded(data []byte, _ error) []byte { return data }

func zipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func TestGoodSpansAreKeptBesideBadOnesInEachProtocol(t *testing.T) {
	f, mixed := newFixture(Config{}), request(20, 1)
	inJSON, inProtobuf := ptraceotlp.NewExportResponse(), ptraceotlp.NewExportResponse()
	testkit.Must(t, inJSON.UnmarshalJSON(f.post("/v1/traces", relay.TypeJSON, "",
		encoded(mixed.MarshalJSON())).Body.Bytes()))
	testkit.Must(t, inProtobuf.UnmarshalProto(f.post("/v1/traces", relay.TypeProtobuf, "GZIP",
		zipped(encoded(mixed.MarshalProto()))).Body.Bytes()))

	server := httptest.NewUnstartedServer(f)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	defer server.Close()
	conn, err := grpc.NewClient("passthrough:///"+server.Listener.Addr().String(),
		grpc.WithTransportCredentials(insecure.NewCredentials()))
	testkit.Must(t, err)
	defer conn.Close()
	inGRPC, err := ptraceotlp.NewGRPCClient(conn).Export(t.Context(), mixed, grpc.UseCompressor("gzip"))
	testkit.Must(t, err)

	for _, answer := range []ptraceotlp.ExportResponse{inJSON, inProtobuf, inGRPC} {
		testkit.Equal(t, answer.PartialSuccess().RejectedSpans(), 1)
		testkit.Has(t, answer.PartialSuccess().ErrorMessage(), "timestamps")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	testkit.Equal(t, []int64{f.recorded, f.rejected, f.Refused()}, []int64{60, 3, 0})
	testkit.Equal(t, strings.Count(f.warnings, "\n"), 1)
}

func TestARefusalNamesItsCauseToBothSidesOnce(t *testing.T) {
	for _, c := range []struct {
		path, contentType, encoding string
		body                        []byte
		status                      int
		cause                       string
	}{
		{"/v1/traces/v1/traces?key=CANARY", relay.TypeJSON, "", nil, 404, `"/v1/traces/v1/traces"`},
		{"/v1/traces", relay.TypeProtobuf, "zstd", nil, 415, `"zstd"`},
		{"/v1/traces", "text/plain", "", nil, 415, `"text/plain"`},
		{"/v1/traces", relay.TypeJSON, "gzip", []byte("not zipped at all"), 400, "gzip"},
		{"/v1/traces", relay.TypeJSON, "", bytes.Repeat([]byte("["), 9999), 400, "nested deeper"},
		{"/v1/traces", relay.TypeJSON, "gzip", bytes.Repeat(zipped(make([]byte, 1<<20)), 65), 413, "64 MiB"},
	} {
		f := newFixture(Config{})
		f.post(c.path, c.contentType, c.encoding, c.body)
		res := f.post(c.path, c.contentType, c.encoding, c.body)
		testkit.Equal(t, []int{res.Code, int(f.Refused()), strings.Count(f.warnings, c.cause)}, []int{c.status, 2, 1})
		unmarshal, answer := proto.Unmarshal, status.New(codes.OK, "").Proto()
		if c.contentType == relay.TypeJSON {
			unmarshal = protojson.Unmarshal
		}
		testkit.Must(t, unmarshal(res.Body.Bytes(), answer))
		testkit.Has(t, answer.GetMessage(), c.cause)
		testkit.Lacks(t, f.warnings, "CANARY")
	}
}

func TestAFloodOfEmptySpansIsRefusedCheaply(t *testing.T) {
	const size = 36 << 20
	nest := func(tag byte, inner []byte) []byte {
		n := len(inner)
		return append([]byte{tag, byte(n) | 0x80, byte(n>>7) | 0x80, byte(n>>14) | 0x80, byte(n >> 21)}, inner...)
	}
	for contentType, body := range map[string][]byte{
		relay.TypeJSON: []byte(`{"resourceSpans":[{"scopeSpans":[{"spans":[` +
			strings.Repeat("{},", size/3) + `{}]}]}]}`),
		relay.TypeProtobuf: nest(0x0a, nest(0x12, bytes.Repeat([]byte{0x12, 0}, size/2))),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		res := newFixture(Config{}).post("/v1/traces", contentType, "", body)
		runtime.ReadMemStats(&after)
		testkit.Equal(t, res.Code, http.StatusBadRequest)
		if took := after.TotalAlloc - before.TotalAlloc; took >= 500e6 {
			t.Errorf("%s took %d MB, want under 500", contentType, took/1e6)
		}
	}
}

func TestOnlyWhatWeTurnedOnIsCleaned(t *testing.T) {
	for _, clean := range []bool{false, true} {
		collector := testkit.NewCollector(t)
		address, _ := url.Parse(collector.URL + "/v1/traces")
		sender, err := relay.NewSender(otlpenv.Target{Signal: otlpenv.Traces, URL: address, Protocol: otlpenv.Protobuf})
		testkit.Must(t, err)
		queue := relay.NewQueue(sender, func(int64) { t.Error("spans were lost") })
		config := Config{Unchanged: map[otlpenv.Signal]*relay.Queue{otlpenv.Traces: queue}}
		if clean {
			config = Config{Cleaned: []*relay.Queue{queue}}
		}
		f := newFixture(config)
		f.post("/v1/traces", relay.TypeProtobuf, "", encoded(request(2, 0).MarshalProto()))
		queue.Close(context.Background())
		testkit.Equal(t, []any{len(collector.Spans()), strings.Contains(collector.Text(), "CANARY")}, []any{2, !clean})
	}
}

func FuzzReceiver(f *testing.F) {
	f.Add(encoded(request(1, 1).MarshalJSON()), true, false)
	f.Add(encoded(request(1, 1).MarshalProto()), false, false)
	f.Add(zipped(encoded(request(2, 0).MarshalProto())), false, true)
	f.Fuzz(func(t *testing.T, body []byte, isJSON, isZipped bool) {
		contentType, encoding := relay.TypeProtobuf, ""
		if isJSON {
			contentType = relay.TypeJSON
		}
		if isZipped {
			encoding = "gzip"
		}
		fixture := newFixture(Config{})
		res := fixture.post("/v1/traces", contentType, encoding, body)
		testkit.Lacks(t, res.Body.String(), "stagebar failed")
		// A request is either taken, or refused whole and counted.
		isTaken := res.Code == http.StatusOK && fixture.Refused() == 0
		isRefused := res.Code != http.StatusOK && fixture.Refused() > 0 && fixture.recorded == 0
		if !isTaken && !isRefused {
			t.Errorf("status %d, with %d requests refused and %d spans recorded", res.Code, fixture.Refused(), fixture.recorded)
		}
	})
}
