package jaeger

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"time"
)

const (
	defaultLookback = time.Hour
	defaultLimit    = 100
)

// search is a search for a service's traces.
type search struct {
	service    string
	start, end time.Time
	limit      int
	others     url.Values // the UI's other parameters, such as an operation or tags
}

// newSearch prefers the query to the URL's own parameter, and that to the default.
func newSearch(inURL url.Values, q Query) search {
	moment := func(given time.Time, name string, otherwise time.Time) time.Time {
		micros, err := strconv.ParseInt(inURL.Get(name), 10, 64)
		switch {
		case !given.IsZero():
			return given
		case err == nil:
			return time.UnixMicro(micros)
		}
		return otherwise
	}
	limit, _ := strconv.Atoi(inURL.Get("limit"))
	s := search{
		service: cmp.Or(q.Service, inURL.Get("service")), limit: cmp.Or(q.Limit, limit, defaultLimit), others: inURL,
	}
	s.end = moment(q.Until, "end", time.Now())
	s.start = moment(q.Since, "start", s.end.Add(-defaultLookback))
	return s
}

// v3Names are API v3's names for the UI's parameters.
var v3Names = map[string]string{
	"operation": "query.operation_name", "tags": "query.attributes",
	"minDuration": "query.duration_min", "maxDuration": "query.duration_max",
}

// v3 uses the spellings that every version of API v3 reads.
func (s search) v3() url.Values {
	query := url.Values{
		"query.service_name":   {s.service},
		"query.start_time_min": {s.start.UTC().Format(time.RFC3339Nano)},
		"query.start_time_max": {s.end.UTC().Format(time.RFC3339Nano)},
		"query.num_traces":     {strconv.Itoa(s.limit)},
	}
	for name, v3Name := range v3Names {
		if s.others.Get(name) != "" {
			query.Set(v3Name, s.others.Get(name))
		}
	}
	return query
}

func (s search) legacy() url.Values {
	query := maps.Clone(s.others)
	query.Set("service", s.service)
	query.Set("start", strconv.FormatInt(s.start.UnixMicro(), 10))
	query.Set("end", strconv.FormatInt(s.end.UnixMicro(), 10))
	query.Set("limit", strconv.Itoa(s.limit))
	return query
}

func (r *Request) find(ctx context.Context) error {
	first := func() error { return r.read(ctx, r.search.v3(), "api/v3/traces") }
	second := func() error { return r.read(ctx, r.search.legacy(), "api/traces") }
	// Most of the servers that have both APIs ignore tags in v3.
	if r.search.others.Get("tags") != "" {
		first, second = second, first
	}
	err := either(first, second)
	// API v3 answers an empty search with 404.
	if isNotFound(err) || err == nil && len(r.found) == 0 {
		return fmt.Errorf("there are no traces of the service %q in that time; try an earlier --since, and check the URL",
			r.search.service)
	}
	return err
}
