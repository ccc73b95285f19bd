// Package jaeger fetches traces from a Jaeger query server. A URL as the browser
// shows it goes in, of one trace or of a search, and spans come out.
//
// It prefers API v3, which keeps the nanoseconds and is all that current servers
// have. An older server is asked through the API of its own UI.
package jaeger

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/codec"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
)

// Query says what to fetch where the URL does not. What is set beats the URL's
// own parameters.
type Query struct {
	Service      string
	Trace        string
	Since, Until time.Time
	Limit        int
}

var (
	tracePath  = regexp.MustCompile(`/(?:trace|api/traces|api/v3/traces)/([0-9a-fA-F]{1,32})(?:/.*)?$`)
	searchPath = regexp.MustCompile(`(?:/search|/api/traces|/api/v3/traces)?/?$`)
	traceID    = regexp.MustCompile(`^[0-9a-fA-F]{1,32}$`)

	httpClient = &http.Client{Timeout: 2 * time.Minute}
)

// Request is a URL and a query, understood.
type Request struct {
	server  *url.URL
	trace   string // if it is for one trace
	search  search
	consume codec.Consumer

	mu    sync.Mutex
	found map[pcommon.TraceID]bool
}

// NewRequest works out what is asked for, and of which server.
func NewRequest(address string, q Query) (*Request, error) {
	server, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("it is not a valid URL")
	}
	r := &Request{server: server, found: map[pcommon.TraceID]bool{}}
	if match := tracePath.FindStringSubmatch(server.Path); match != nil {
		server.Path, r.trace = strings.TrimSuffix(server.Path, match[0]), match[1]
		return r, nil
	}
	server.Path = searchPath.ReplaceAllString(server.Path, "")
	r.search = newSearch(server.Query(), q)
	switch {
	case r.search.service != "":
	case traceID.MatchString(q.Trace):
		r.trace = q.Trace
	default:
		return nil, errors.New("give the URL of one trace, or choose a service with --service")
	}
	return r, nil
}

// IsSearch reports whether the server chooses the traces, by their times.
func (r *Request) IsSearch() bool { return r.trace == "" }

// Fetch passes the spans to consume. It calls warn if there may be more.
func (r *Request) Fetch(ctx context.Context, consume codec.Consumer, warn func(string)) error {
	r.consume = consume
	if !r.IsSearch() {
		return r.fetchTrace(ctx)
	}
	err := r.find(ctx)
	if err == nil && len(r.found) >= r.search.limit {
		warn(fmt.Sprintf("the search stopped at its limit of %d traces, so there may be more; raise --limit", r.search.limit))
	}
	return err
}

func (r *Request) fetchTrace(ctx context.Context) error {
	err := either(
		func() error { return r.read(ctx, nil, "api/v3/traces", r.trace) },
		func() error { return r.read(ctx, nil, "api/traces", r.trace) })
	if isNotFound(err) || err == nil && len(r.found) == 0 {
		return errors.New("Jaeger has no such trace or page") //nolint:staticcheck // It is a name.
	}
	return err
}

// refusal is an answer that holds no traces, after which another API may be tried.
type refusal struct {
	status int
	reason string // as Jaeger's API gives it; empty for a page that is not the API's
}

func (e refusal) Error() string {
	if e.status == http.StatusOK {
		return "the answer is not that of a Jaeger query server"
	}
	if e.reason == "" {
		return fmt.Sprintf("the server answered with status %d", e.status)
	}
	return fmt.Sprintf("the server answered with status %d: %.200q", e.status, e.reason)
}

// either asks through a second API if the first refuses. If the server turns out
// not to have the second, what it said through the first is the real answer.
func either(first, second func() error) error {
	firstErr := first()
	if _, refused := errors.AsType[refusal](firstErr); !refused {
		return firstErr
	}
	err := second()
	refused, _ := errors.AsType[refusal](err)
	if refused.reason == "" && (refused.status == http.StatusNotFound || refused.status == http.StatusOK) {
		return firstErr
	}
	return err
}

func isNotFound(err error) bool {
	refused, _ := errors.AsType[refusal](err)
	return refused.status == http.StatusNotFound
}

// maxReason is how much of an error's body is read.
const maxReason = 4 << 10

// read passes on the spans that the server has at a path.
func (r *Request) read(ctx context.Context, query url.Values, path ...string) error {
	u := r.server.JoinPath(path...)
	u.RawQuery, u.Fragment = query.Encode(), ""
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return err
	}
	res, err := httpClient.Do(req)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // without the URL, which may hold a password
	}
	defer res.Body.Close()
	body := bufio.NewReaderSize(res.Body, maxReason)
	head, _ := body.Peek(maxReason) // A read error comes again with the next read.
	// For a path that it does not know, a server with a UI answers with its page.
	if res.StatusCode != http.StatusOK || !codec.IsJSON(head) {
		reasons := gjson.GetManyBytes(head, "error.message", "errors.0.msg")
		return refusal{res.StatusCode, cmp.Or(reasons[0].Str, reasons[1].Str)}
	}
	if err := codec.ReadJSON(ctx, body, r.deliver); err != nil {
		return fmt.Errorf("the answer is not a trace from a Jaeger query server: %w", err)
	}
	return nil
}

func (r *Request) deliver(traces ptrace.Traces) error {
	r.mu.Lock()
	for span := range dialect.Spans(traces) {
		r.found[span.TraceID()] = true
	}
	r.mu.Unlock()
	return r.consume(traces)
}
