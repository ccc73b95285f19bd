package traceio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/dialect"
	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/result"
	"github.com/stagebar/stagebar/internal/span"
	"github.com/stagebar/stagebar/internal/timeline"
	"github.com/stagebar/stagebar/internal/words"
)

// Loaded is the inputs as one run.
type Loaded struct {
	*result.Run
	chosen []*span.Span
}

// Distinct returns one copy of each span that was chosen, from every pass, by id.
func (l Loaded) Distinct() []*span.Span { return span.Distinct(l.chosen) }

// loader gathers the compact records of all inputs.
type loader struct {
	Options
	also Consumer

	mu       sync.Mutex
	records  span.Records
	settings map[string]map[string]bool // each setting's values
	services map[string]bool
	since    atomic.Int64
}

// Load reads the inputs as one run. If also is not nil, it gets their spans too.
func Load(ctx context.Context, inputs []string, opts Options, also Consumer) (Loaded, error) {
	l := &loader{Options: opts, also: also, settings: map[string]map[string]bool{}, services: map[string]bool{}}
	var folders []Folder
	var bare []*result.Run
	traces := 0
	for _, name := range inputs {
		files, dir, err := filesOf(name)
		if err != nil {
			return Loaded{}, err
		}
		var folder Folder
		if dir != "" {
			if folder, err = ReadFolder(dir); err != nil {
				return Loaded{}, err
			}
		}
		folders = append(folders, folder)
		for _, file := range files {
			s := &scanner{Options: opts, ctx: ctx, name: file, consume: l.add}
			if err := s.scan(); err != nil {
				return Loaded{}, fmt.Errorf("%s: %w", DisplayName(file), err)
			}
			if s.bare != nil {
				bare = append(bare, s.bare)
			} else {
				traces++
			}
		}
	}
	if len(bare) > 0 {
		if opts.Trace != "" || opts.Service != "" || len(opts.Rules) > 0 {
			return Loaded{}, errors.New("a CSV file has no spans for --trace, --service or --stage to choose from")
		}
		run, err := joinBare(bare, traces)
		if saved := folders[0]; err == nil && saved.Summary != nil {
			run.Restore(*saved.Summary, saved.Files)
		}
		return Loaded{Run: run}, err
	}
	return l.finish(folders)
}

func (l *loader) add(traces ptrace.Traces) error {
	var services []string
	var err error
	traces.ResourceSpans().RemoveIf(func(resource ptrace.ResourceSpans) bool {
		if format, ok := resource.Resource().Attributes().Get(string(names.FormatKey)); ok {
			err = cmp.Or(err, checkFormat(format.Int()))
		}
		if since, ok := resource.Resource().Attributes().Get(string(names.SinceKey)); ok {
			l.since.Store(since.Int())
			return true
		}
		services = append(services, dialect.Service(resource))
		return l.Service != "" && dialect.Service(resource) != l.Service
	})
	if err != nil {
		return err
	}
	l.Rules.Apply(traces)
	batch := dialect.Read(traces)

	l.mu.Lock()
	l.records = append(l.records, batch.Spans)
	for key, value := range batch.Settings {
		if l.settings[key] == nil {
			l.settings[key] = map[string]bool{}
		}
		l.settings[key][value] = true
	}
	for _, service := range services {
		l.services[service] = true
	}
	l.mu.Unlock()
	if l.also == nil || len(batch.Spans) == 0 {
		return nil
	}
	return l.also(traces)
}

func (l *loader) finish(folders []Folder) (loaded Loaded, err error) {
	spans := l.records.Spans()
	empty := len(spans) == 0
	if l.Service != "" && empty {
		return loaded, fmt.Errorf("no span is of the service %q; there are spans of %s",
			l.Service, cmp.Or(words.List(slices.Sorted(maps.Keys(l.services)), 10), "no named service"))
	}
	if l.Trace != "" {
		traces, err := chooseTurn(spans, l.Trace)
		if err != nil {
			return loaded, err
		}
		spans = slices.DeleteFunc(spans, func(s *span.Span) bool { return !traces[s.Trace] })
	}
	context := result.Context{Settings: map[string]string{}}
	for key, values := range l.settings {
		context.Settings[key] = strings.Join(slices.Sorted(maps.Keys(values)), " | ")
	}
	for _, folder := range folders {
		if len(folders) == 1 {
			context.Files, context.Since = folder.Files, l.since.Load()
		}
		if s := folder.Summary; s != nil {
			context.Notes = append(context.Notes, s.Notes...)
			context.Lost.Local, context.Lost.Forward = addLost(context.Lost.Local, s.Lost.Local, s.Running), addLost(context.Lost.Forward, s.Lost.Forward, s.Running)
			if empty {
				context.Settings = s.Settings
			}
		}
	}
	run := result.New(spans, context)
	if s := folders[0].Summary; len(folders) == 1 && s != nil && l.Trace == "" && l.Service == "" && s.Lost.Local.N() == 0 &&
		(s.Passes.Count > max(len(run.Passes), 1) || s.Passes.Count <= 1 && s.Spans.N() > int64(run.Spans)) {
		run.Lost.Local = maybe.Int{}
		run.Notes = append(run.Notes, fmt.Sprintf("%s has fewer spans than %s counts, so it has been cut short.", names.FileTrace, names.FileSummary))
	}
	return Loaded{run, spans}, nil
}

// addLost does not trust a zero that was written while the run still went on.
func addLost(total, lost maybe.Int, running bool) maybe.Int {
	if running && lost.N() == 0 {
		return total
	}
	return total.Plus(lost)
}

// chooseTurn returns the traces of one turn.
func chooseTurn(spans []*span.Span, id string) (map[span.TraceID]bool, error) {
	run := result.Run{Timeline: timeline.Analyze(spans)}
	turn := int32(span.None)
	if turns, _ := run.SlowestTurns(1); strings.EqualFold(id, "slowest") && len(turns) > 0 {
		turn = run.Nodes[turns[0].Root].Turn
	} else {
		prefix := strings.TrimPrefix(strings.ToLower(id), "0x")
		for root := range span.Children(run.Nodes, span.None) {
			n := run.Nodes[root]
			if text := n.Trace.String(); !strings.HasPrefix(text, prefix) && strings.TrimLeft(text, "0") != strings.TrimLeft(prefix, "0") {
				continue
			}
			if turn != span.None && turn != n.Turn {
				return nil, fmt.Errorf("more than one trace's id starts with %q", id)
			}
			turn = n.Turn
		}
	}
	if turn == span.None {
		return nil, fmt.Errorf("there is no trace %q among the %s", id, words.Count(len(run.Turns), "turn"))
	}
	chosen := map[span.TraceID]bool{}
	for _, n := range run.Nodes {
		if n.Turn == turn {
			chosen[n.Trace] = true
		}
	}
	return chosen, nil
}

// joinBare makes one run of a file of stages and a file of occupancy.
func joinBare(parts []*result.Run, traces int) (*result.Run, error) {
	if len(parts) == 2 && len(parts[0].Rows) == 0 {
		slices.Reverse(parts)
	}
	switch {
	case traces > 0:
		return nil, errors.New("a CSV file cannot be read together with a trace")
	case len(parts) == 2 && len(parts[0].Rows) > 0 && len(parts[1].Rows) == 0:
		parts[0].Occupancy = parts[1].Occupancy
	case len(parts) > 1:
		return nil, errors.New("one run has one CSV file of stages and one of occupancy; compare two with stagebar diff")
	}
	return parts[0], nil
}
