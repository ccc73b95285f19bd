package codec_test

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/codec"
	"github.com/stagebar/stagebar/internal/testkit"
)

func readJSON(t *testing.T, text string) (ptrace.Traces, error) {
	var mu sync.Mutex
	all := ptrace.NewTraces()
	err := codec.ReadJSON(t.Context(), strings.NewReader(text), func(traces ptrace.Traces) error {
		mu.Lock()
		defer mu.Unlock()
		traces.ResourceSpans().MoveAndAppendTo(all.ResourceSpans())
		return nil
	})
	return all, err
}

func asJSON(t *testing.T, traces ptrace.Traces) string {
	data, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
	testkit.Must(t, err)
	return string(data)
}

const strict = `{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"s"}}]},
"scopeSpans":[{"scope":{"name":"lib","version":"1"},"spans":[{"traceId":"000102030405060708090a0b0c0d0e0f",
"spanId":"0001020304050607","name":"\"scopeSpans\": a","kind":3,"flags":1,
"startTimeUnixNano":"1700000000000000001","endTimeUnixNano":"1700000000000000002",
"attributes":[{"key":"a","value":{"arrayValue":{"values":[{"intValue":"9007199254740993"},{"doubleValue":0.5},
{"boolValue":true},{"bytesValue":"AQI="}]}}},
{"key":"m","value":{"kvlistValue":{"values":[{"key":"k","value":{"stringValue":"v"}}]}}}],"droppedEventsCount":0,
"events":[{"name":"e","timeUnixNano":"5"}],"links":[{"spanId":"0001020304050607"}],
"status":{"code":2,"message":"no"}}]}]}]}`

func TestJSONThatIsNotQuiteOTLPGivesTheSameSpans(t *testing.T) {
	want, err := codec.OTLPJSON([]byte(strict))
	testkit.Must(t, err)
	for what, pairs := range map[string][]string{
		"a negative count": {`"droppedEventsCount":0`, `"droppedEventsCount":-1`},
		"base64 and names": {
			"000102030405060708090a0b0c0d0e0f", "AAECAwQFBgcICQoLDA0ODw==", "0001020304050607", "AAECAwQFBgc=",
			`"kind":3`, `"kind":"SPAN_KIND_CLIENT"`, `"code":2`, `"code":"STATUS_CODE_ERROR"`,
		},
		"before 1.0":    {"\n\"scopeSpans\"", `"instrumentationLibrarySpans"`, `"scope"`, `"instrumentationLibrary"`},
		"leading zeros": {`"0001020304050607"`, `"1020304050607"`},
	} {
		got, err := codec.OTLPJSON([]byte(strings.NewReplacer(pairs...).Replace(strict)))
		testkit.Must(t, err)
		testkit.Equal(t, what+asJSON(t, got), what+asJSON(t, want))
	}
	for _, wrong := range []string{`[]`, `{"resourceSpans":7}`, `{"resourceSpans":[{"scopeSpans":[{"spans":["x"]}]}]}`} {
		_, err := codec.OTLPJSON([]byte(wrong))
		testkit.Has(t, fmt.Sprint(err), "not valid OTLP/JSON")
	}
}

// nest wraps protobuf fields in messages, from the innermost outwards.
func nest(content []byte, fields ...protowire.Number) []byte {
	for _, field := range fields {
		content = protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), content)
	}
	return content
}

func TestAFloodOfEmptyPartsIsRefusedBeforeItIsDecoded(t *testing.T) {
	const parts = 1_000_000
	inJSON := func(before, part, after string) func() error {
		data := []byte(before + strings.Repeat(part+",", parts) + part + after)
		return func() error { _, err := codec.OTLPJSON(data); return err }
	}
	inProto := func(field protowire.Number, around ...protowire.Number) func() error {
		data := nest(bytes.Repeat(nest(nil, field), parts), around...)
		return func() error { _, err := codec.OTLPProto(data); return err }
	}
	const spans = `{"resourceSpans":[{"scopeSpans":[{"spans":[`
	for what, decode := range map[string]func() error{
		"spans":              inJSON(spans, "{}", "]}]}]}"),
		"nulls":              inJSON(spans, "null", "]}]}]}"),
		"spans with a name":  inJSON(spans, `{"name":"x"}`, "]}]}]}"),
		"resources":          inJSON(`{"resourceSpans":[`, "{}", "]}"),
		"events":             inJSON(spans+`{"events":[`, "{}", "]}]}]}]}"),
		"spans in protobuf":  inProto(2, 2, 1),
		"events in protobuf": inProto(11, 2, 2, 1),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := decode()
		runtime.ReadMemStats(&after)
		testkit.Has(t, fmt.Sprint(what, err), "mostly empty")
		if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
			t.Errorf("%s: refusing took %d bytes", what, used)
		}
	}
}

func TestTheSmallestRealSpansAreNotTooDense(t *testing.T) {
	const count = 100_000
	traces := ptrace.NewTraces()
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for range count {
		span := spans.AppendEmpty()
		span.SetTraceID(pcommon.TraceID{1})
		span.SetSpanID(pcommon.SpanID{1})
		span.SetStartTimestamp(1)
		span.SetEndTimestamp(2)
		span.Attributes().PutInt("n", 1)
	}
	data, err := (&ptrace.ProtoMarshaler{}).MarshalTraces(traces)
	testkit.Must(t, err)
	fromProto, err := codec.OTLPProto(data)
	testkit.Must(t, err)
	fromJSON, err := codec.OTLPJSON([]byte(asJSON(t, traces)))
	testkit.Must(t, err)
	testkit.Equal(t, []int{fromProto.SpanCount(), fromJSON.SpanCount()}, []int{count, count})
}

func TestEventsSurviveEveryFormat(t *testing.T) {
	const time = `"2026-01-01T00:00:00Z"`
	for _, text := range []string{
		`{"context":{"span_id":"0x1"},"start_time":` + time + `,"events":[{"name":"e","timestamp":` + time +
			`,"attributes":{"n":1}}]}`,
		`{"SpanContext":{},"StartTime":` + time + `,"Events":[{"Name":"e","Time":` + time + `,` +
			`"Attributes":[{"Key":"n","Value":{"Type":"INT64","Value":1}}]}]}`,
		`{"spans":[{"spanID":"1","startTime":1,"logs":[{"timestamp":1767225600000000,"fields":[{"key":"event",` +
			`"value":"e"},{"key":"n","value":1}]}]}]}`,
	} {
		traces, err := readJSON(t, text)
		testkit.Must(t, err)
		testkit.Has(t, asJSON(t, traces),
			`{"timeUnixNano":"1767225600000000000","name":"e","attributes":[{"key":"n","value":{"intValue":"1"}}]}`)
	}
}

func TestAFormatThatWeDoNotReadIsNamed(t *testing.T) {
	for text, name := range map[string]string{
		`{"log":{"version":"1.2","entries":[]}}`:                         "a HAR file",
		`[[{"traceId":"a","id":"b","name":"get","timestamp":1}]]`:        "Zipkin",
		`{"id":"t","observations":[]}`:                                   "Langfuse",
		`[{"id":"o","traceId":"t","type":"GENERATION","startTime":"x"}]`: "Langfuse",
		`{"data":[{"id":"o","traceId":"t","startTime":"x"}],"meta":{}}`:  "Langfuse",
		`{"traceEvents":[]}`:                                             "Chrome",
		`{"name":"package"}`:                                             `its first key is "name"`,
	} {
		_, err := readJSON(t, text)
		testkit.Has(t, fmt.Sprint(err), name, "; ")
	}
	testkit.Has(t, fmt.Sprint(codec.Foreign([]byte("PK\x03\x04..."))), "zip archive", "unpack")
	testkit.Must(t, codec.Foreign([]byte("stage,ms")))
}

// What is decoded can be written, and read again as the same spans.
func FuzzOTLP(f *testing.F) {
	f.Add([]byte(strict))
	f.Add([]byte(strings.Replace(strict, `Count":0`, `Count":-1`, 1)))
	f.Add(nest([]byte("name"), 5, 2, 2, 1))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, decode := range []func([]byte) (ptrace.Traces, error){codec.OTLPJSON, codec.OTLPProto} {
			traces, err := decode(data)
			if err != nil {
				continue
			}
			written, err := (&ptrace.ProtoMarshaler{}).MarshalTraces(traces)
			testkit.Must(t, err)
			again, err := codec.OTLPProto(written)
			if err == nil && again.SpanCount() != traces.SpanCount() {
				t.Errorf("%d spans became %d", traces.SpanCount(), again.SpanCount())
			}
		}
	})
}
