package traceio

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/jsonscan"
)

func isURL(name string) bool {
	return strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://")
}

// DisplayName leaves out what a URL may have of secrets.
func DisplayName(name string) string {
	if name == "-" {
		return "standard input"
	}
	if u, err := url.Parse(name); err == nil && isURL(name) {
		return u.Scheme + "://" + u.Host + u.Path
	}
	return name
}

var (
	tracePath  = regexp.MustCompile(`/(?:trace|api/traces|api/v3/traces)/([0-9a-fA-F]{1,32})(?:/.*)?$`)
	searchPath = regexp.MustCompile(`(?:/search|/api/traces)?/?$`)

	errNotFound = errors.New("Jaeger has no such trace or page") //nolint:staticcheck // It is a name.

	jaegerClient = &http.Client{Timeout: 2 * time.Minute}
)

// readJaeger reads the URL of a trace or a search as the browser shows it, or a server's.
func (s *scanner) readJaeger() error {
	server, err := url.Parse(s.name)
	if err != nil {
		return errors.New("it is not a valid URL")
	}
	if match := tracePath.FindStringSubmatch(server.Path); match != nil {
		server.Path = strings.TrimSuffix(server.Path, match[0])
		return s.fetchTrace(server, match[1], nil)
	}
	server.Path = searchPath.ReplaceAllString(server.Path, "")
	query := server.Query()
	service := cmp.Or(s.Service, query.Get("service"))
	if service == "" && tracePath.MatchString("/trace/"+s.Trace) {
		return s.fetchTrace(server, s.Trace, nil)
	}
	if service == "" {
		return errors.New("give the URL of one trace, or choose a service with --service")
	}
	query.Set("service", service)
	return s.search(server, query)
}

func (s *scanner) search(server *url.URL, query url.Values) error {
	// A flag beats the URL's own parameter, and that beats the default.
	choose := func(name string, flag time.Time, otherwise time.Time) {
		if !flag.IsZero() {
			otherwise = flag
		} else if query.Has(name) {
			return
		}
		query.Set(name, strconv.FormatInt(otherwise.UnixMicro(), 10))
	}
	choose("end", s.Until, time.Now())
	end, _ := strconv.ParseInt(query.Get("end"), 10, 64) // Jaeger will refuse a wrong one.
	choose("start", s.Since, time.UnixMicro(end).Add(-time.Hour))
	inURL, _ := strconv.Atoi(query.Get("limit"))
	limit := cmp.Or(s.Limit, inURL, 100)
	query.Set("limit", strconv.Itoa(limit))

	body, err := s.get(server, query, "api/traces")
	if err != nil {
		return err
	}
	if !gjson.ValidBytes(body) || !gjson.GetBytes(body, "data").Exists() {
		return errors.New("the answer is not that of a Jaeger query server")
	}
	found := gjson.GetBytes(body, "data").Array()
	if len(found) == 0 {
		return fmt.Errorf("there are no traces of the service %q in that time; try an earlier --since", query.Get("service"))
	}
	if len(found) >= limit {
		s.Warn(fmt.Sprintf("the search stopped at its limit of %d traces, so there may be more; raise --limit", limit))
	}
	for _, trace := range found {
		if err := s.fetchTrace(server, trace.Get("traceID").Str, []byte(trace.Raw)); err != nil {
			return err
		}
	}
	return nil
}

// fetchTrace prefers API v3, which keeps the nanoseconds. Servers without it give microseconds.
func (s *scanner) fetchTrace(server *url.URL, id string, inMicros []byte) error {
	body, err := s.get(server, nil, "api/v3/traces", url.PathEscape(id))
	if err != nil || !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		if body, err = inMicros, nil; body == nil {
			body, err = s.get(server, nil, "api/traces", url.PathEscape(id))
		}
	}
	if err != nil {
		return err
	}
	if err := s.readJSON(bytes.NewReader(body)); err != nil {
		return fmt.Errorf("the answer is not a trace: %w", err)
	}
	if s.spans.Load() == 0 {
		return errNotFound
	}
	return nil
}

func (s *scanner) get(server *url.URL, query url.Values, path ...string) ([]byte, error) {
	u := server.JoinPath(path...)
	u.RawQuery, u.Fragment = query.Encode(), ""
	req, err := http.NewRequestWithContext(s.ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	res, err := jaegerClient.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL
	}
	defer res.Body.Close()
	if res.StatusCode == http.StatusNotFound {
		return nil, errNotFound
	} else if res.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered with status %d", res.StatusCode)
	}
	body, err := readAll(res.Body)
	if err == nil && jsonscan.Depth(body) > MaxDepth {
		err = fmt.Errorf("the answer is nested deeper than the limit of %d", MaxDepth)
	}
	return body, err
}
