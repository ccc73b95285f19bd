package jaeger_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/jaeger"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/testkit"
)

const (
	inV3 = `{"result":{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"000000000000000000000000000000ab",` +
		`"name":"v3","startTimeUnixNano":"1","endTimeUnixNano":"2"}]}]}]}}`
	inLegacy = `{"data":[{"spans":[{"traceID":"ab","spanID":"1","operationName":"legacy","startTime":1,"duration":1}]}]}`
	noTraces = `{"error":{"httpCode":404,"message":"No traces found"}}`
)

type answer struct {
	status int
	body   string
}

var missing = answer{http.StatusNotFound, "404 page not found"}

// fetch returns the names of the spans, the warning or the error, and the last request.
func fetch(t *testing.T, v3, legacy answer, path string, q jaeger.Query) (outcome string, asked url.Values) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := legacy
		if strings.HasPrefix(r.URL.Path, "/base/api/v3/traces") {
			reply = v3
		}
		asked = r.URL.Query()
		w.WriteHeader(reply.status)
		fmt.Fprint(w, reply.body)
	}))
	request, err := jaeger.NewRequest(server.URL+"/base"+path, q)
	if err == nil {
		err = request.Fetch(t.Context(), func(traces ptrace.Traces) error {
			for span := range dialect.Spans(traces) {
				outcome += span.Name()
			}
			return nil
		}, func(warning string) { outcome += "; " + warning })
	}
	server.Close()
	if err != nil {
		return err.Error(), asked
	}
	return outcome, asked
}

func TestEachGenerationOfServer(t *testing.T) {
	v3, legacy, page := answer{200, inV3}, answer{200, inLegacy}, answer{200, "<!doctype html>"}
	for _, c := range []struct {
		v3, legacy answer
		path, want string
	}{
		{v3, missing, "/search?service=a", "v3"},
		{v3, legacy, "/search?service=a", "v3"},
		{missing, legacy, "/search?service=a", "legacy"},
		{page, legacy, "/search?service=a", "legacy"},
		{v3, legacy, "/search?service=a&tags={}", "legacy"},
		{v3, missing, "/search?service=a&tags={}", "v3"},
		{v3, missing, "/search?service=a&limit=1", "v3; the search stopped at its limit of 1 traces"},
		{answer{404, noTraces}, missing, "?service=a", `no traces of the service "a"`},
		{answer{404, noTraces}, page, "?service=a", `no traces of the service "a"`},
		{missing, answer{200, `{"data":[],"total":0}`}, "?service=a", `no traces of the service "a"`},
		{answer{500, `{"error":{"httpCode":500,"message":"storage is down"}}`}, missing, "?service=a",
			`status 500: "storage is down"`},
		{page, page, "?service=a", "not that of a Jaeger query server"},
		{v3, missing, "/trace/ab", "v3"},
		{page, legacy, "/trace/ab?uiFind=x", "legacy"},
		{answer{404, noTraces}, missing, "/trace/ab", "no such trace"},
		{answer{404, noTraces}, page, "/trace/ab", "no such trace"},
		{answer{500, `{"error":{"httpCode":500,"message":"storage is down"}}`}, missing, "/trace/ab", "storage is down"},
		{v3, legacy, "", "--service"},
	} {
		got, _ := fetch(t, c.v3, c.legacy, c.path, jaeger.Query{})
		testkit.Has(t, c.path+": "+got, c.want)
	}
}

func TestAFlagBeatsTheURLInASearch(t *testing.T) {
	until := time.Date(2026, 12, 25, 11, 0, 0, 0, time.UTC)
	_, asked := fetch(t, answer{200, inV3}, missing, "/search?service=old&end=1&operation=turn&minDuration=2s&limit=7",
		jaeger.Query{Service: "a", Until: until})
	testkit.Equal(t, asked, url.Values{
		"query.service_name": {"a"}, "query.num_traces": {"7"},
		"query.operation_name": {"turn"}, "query.duration_min": {"2s"},
		"query.start_time_min": {"2026-12-25T10:00:00Z"}, "query.start_time_max": {"2026-12-25T11:00:00Z"},
	})
}
