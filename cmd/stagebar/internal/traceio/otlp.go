package traceio

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// These match only real keys: inside a string, the quotes would be escaped.
var (
	oldKey = regexp.MustCompile(`"instrumentation(?:LibrarySpans|_library_spans|Library|_library)"\s*:`)
	idPair = regexp.MustCompile(`("(?:traceId|spanId|parentSpanId|trace_id|span_id|parent_span_id)"\s*:\s*")([^"]*)"`)
)

// DecodeOTLP reads OTLP/JSON, and also the old key names and base64 ids that
// pdata does not. The caller must have limited the nesting.
func DecodeOTLP(data []byte) (ptrace.Traces, error) {
	if bytes.Contains(data, []byte("LibrarySpans\"")) || bytes.Contains(data, []byte("_library_spans\"")) {
		data = oldKey.ReplaceAllFunc(data, func(key []byte) []byte {
			if bytes.Contains(key, []byte(`pans"`)) {
				return []byte(`"scopeSpans":`)
			}
			return []byte(`"scope":`)
		})
	}
	var decoder ptrace.JSONUnmarshaler
	traces, err := decoder.UnmarshalTraces(data)
	if err != nil {
		traces, err = decoder.UnmarshalTraces(idPair.ReplaceAllFunc(data, withHexID))
	}
	if err != nil {
		// pdata goes on to quote the bytes around the fault, which may be a prompt.
		cause, _, _ := strings.Cut(err.Error(), ", error found in")
		return traces, cmp.Or(findSyntaxError(data), fmt.Errorf("it is not valid OTLP/JSON: %.200s", cause))
	}
	return traces, nil
}

func withHexID(pair []byte) []byte {
	parts := idPair.FindSubmatch(pair)
	id := make([]byte, 8)
	if bytes.HasPrefix(pair, []byte(`"trace`)) {
		id = make([]byte, 16)
	}
	if parseID(id, strings.ReplaceAll(string(parts[2]), `\/`, "/")) != nil {
		return pair
	}
	return fmt.Appendf(nil, `%s%x"`, parts[1], id)
}

// parseID reads hex, which may lack leading zeros, or base64. Nothing is a zero id.
func parseID(into []byte, text string) error {
	digits := strings.TrimPrefix(text, "0x")
	id, err := hex.DecodeString(strings.Repeat("0", max(2*len(into)-len(digits), 0)) + digits)
	if err != nil {
		id, err = base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(text))
	}
	if err != nil || len(id) != len(into) {
		return fmt.Errorf("%.40q is not an id of %d bytes", text, len(into))
	}
	copy(into, id)
	return nil
}
