package capture

import (
	"testing"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestOurServersAreExemptFromAnHTTPProxy(t *testing.T) {
	for _, name := range []string{
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	} {
		t.Setenv(name, "")
	}
	testkit.Equal(t, bypassForwardProxy(), nil)
	t.Setenv("https_proxy", "http://proxy.example")
	t.Setenv("no_proxy", ".example")
	testkit.Equal(t, bypassForwardProxy(), []string{"NO_PROXY=.example,127.0.0.1", "no_proxy=.example,127.0.0.1"})
}

func TestSignsOfSpansThatWereNeverSent(t *testing.T) {
	const root, atExit, early = 1, 10 * time.Second, 9 * time.Second
	call := span.Span{ID: 2, Parent: root, Kind: work.ModelCall, End: 5}
	child := span.Span{ID: 2, Parent: 3, Kind: work.ModelCall, End: 5}
	turn := span.Span{ID: 3, Parent: root, End: 6}
	proxied := func(start int64) *span.Span {
		return &span.Span{ID: 4, Parent: root, Kind: work.ModelCall, Flags: span.Proxied, Start: start, End: start + 3}
	}
	for name, c := range map[string]struct {
		spans      []*span.Span
		lastExport time.Duration
		want       bool
	}{
		"a parent is missing":                       {[]*span.Span{&child}, atExit, true},
		"calls stop early":                          {[]*span.Span{&call}, early, true},
		"calls were flushed":                        {[]*span.Span{&call}, atExit, false},
		"the whole turn came early":                 {[]*span.Span{&child, &turn}, early, false},
		"the proxy saw a later call":                {[]*span.Span{&call, proxied(7)}, atExit, true},
		"the proxy saw the same call":               {[]*span.Span{&call, proxied(1)}, early, false},
		"only the span around that call is missing": {[]*span.Span{&child, proxied(1)}, early, false},
		"it has no spans at all":                    {nil, 0, false},
	} {
		p := &pass{
			root: trace.NewSpanContext(trace.SpanContextConfig{SpanID: trace.SpanID{7: root}}), end: time.Unix(0, int64(atExit)),
		}
		p.lastExport.Store(int64(c.lastExport))
		if p.mayBeUnflushed(c.spans, false) != c.want {
			t.Errorf("%s: want %v", name, c.want)
		}
	}
}
