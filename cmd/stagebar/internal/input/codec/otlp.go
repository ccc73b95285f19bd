package codec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/wire/jsonscan"
)

// OTLPProto decodes one OTLP message in protobuf. It does not check the spans' times.
func OTLPProto(data []byte) (ptrace.Traces, error) {
	if err := checkProtoDensity(data); err != nil {
		return ptrace.NewTraces(), err
	}
	traces, err := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(data)
	if err != nil {
		return ptrace.NewTraces(), fmt.Errorf("its %d bytes are not whole OTLP protobuf traces: %w", len(data), err)
	}
	return traces, nil
}

// OTLPJSON decodes one OTLP message in JSON. It does not check the spans' times.
func OTLPJSON(data []byte) (ptrace.Traces, error) {
	if jsonscan.Depth(data) > MaxDepth {
		return ptrace.NewTraces(), errTooDeep
	}
	return otlpJSON(data)
}

// otlpJSON leaves to pdata what follows the specification, which is nearly all.
func otlpJSON(data []byte) (ptrace.Traces, error) {
	if err := checkJSONDensity(data); err != nil {
		return ptrace.NewTraces(), err
	}
	// pdata passes over the names from before OTLP 1.0 in silence.
	if !bytes.Contains(data, []byte(`LibrarySpans"`)) && !bytes.Contains(data, []byte(`_library_spans"`)) {
		traces, err := (&ptrace.JSONUnmarshaler{}).UnmarshalTraces(data)
		if err == nil {
			return traces, nil
		}
	}
	if !gjson.ValidBytes(data) {
		return ptrace.NewTraces(), cmp.Or(findSyntaxError(data), errNotJSON)
	}
	doc := gjson.ParseBytes(data)
	if !doc.IsObject() {
		return ptrace.NewTraces(), errors.New("it is not valid OTLP/JSON: it is no object")
	}
	return looseOTLP(field(doc, "resourceSpans", "resource_spans"))
}
