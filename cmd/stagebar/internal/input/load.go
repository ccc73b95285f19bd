package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/codec"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/table"
	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/passes"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/ingest/scrub"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
	"github.com/stagebar/stagebar/internal/runfolder/saved"
	"github.com/stagebar/stagebar/internal/words"
)

// Loaded is the inputs as one run.
type Loaded struct {
	*analysis.Run
	// Totals is the summary of a finished run whose folder has its tables and no trace.
	Totals *runfolder.Summary
	// CutShort says that the trace of a finished run has less in it than its summary counts.
	CutShort bool

	chosen []*span.Span
}

// Distinct returns one copy of each span that was chosen, from every pass, by id.
func (l Loaded) Distinct() []*span.Span { return span.Distinct(l.chosen) }

// loader gathers the compact records of all inputs.
type loader struct {
	Options
	also      codec.Consumer
	window    *window
	tables    []*analysis.Run
	hasTraces bool
	logs      *agentlog.Reader
	logsRead  map[string]bool
	unread    []string // the files in folders of logs that could not be read, each with the cause

	cutByJaeger atomic.Bool
	lastWritten time.Time // of the latest log that was too old to be read

	mu       sync.Mutex // The rest is filled in from several goroutines.
	records  span.Records
	settings map[string]map[string]bool // each setting's values
	services map[string]bool
	since    int64 // when the run before this one ended, if it was rolled over
}

// manySpans is from where the memory of a run matters.
const manySpans = 100_000

// Load reads the inputs as one run; with none, it reads the agents' logs in their usual places.
// If also is not nil, it gets their spans too.
func Load(ctx context.Context, inputs []string, opts Options, also codec.Consumer) (Loaded, error) {
	l := &loader{
		Options: opts, also: also, window: newWindow(opts.Since, opts.Until),
		settings: map[string]map[string]bool{}, services: map[string]bool{}, logsRead: map[string]bool{},
	}
	l.logs = agentlog.NewReader(l.addWithinWindow)
	if len(inputs) == 0 {
		if err := l.readUsualPlaces(ctx); err != nil {
			return Loaded{}, err
		}
	}
	var folders []saved.Folder
	for _, name := range inputs {
		folder, err := l.readInput(ctx, name)
		if err != nil {
			return Loaded{}, err
		}
		folders = append(folders, folder)
	}
	if len(l.tables) > 0 {
		return l.joinTables(inputs[0], folders[0])
	}
	if err := l.logs.Finish(); err != nil && (!errors.Is(err, agentlog.ErrNoCall) ||
		l.lastWritten.IsZero() && l.records.Len() == 0) {
		return Loaded{}, err
	}
	spans, err := l.choose()
	if err != nil {
		return Loaded{}, err
	}
	l.records = nil
	if len(spans) > manySpans {
		debug.FreeOSMemory() // The pages that reading used lie scattered, and are of no use to the analysis's long lists.
	}
	var loaded Loaded
	if also != nil {
		loaded.chosen = slices.Clone(spans)
	}
	run := analysis.New(spans, l.context(folders, l.noteUnread(), len(spans) > 0))
	loaded.Run = run
	switch {
	case len(folders) != 1 || opts.Chooses():
	case noteCutShort(run, folders[0].Summary):
		loaded.CutShort = !folders[0].Summary.Running
	default:
		l.warnOfOtherPrices(run, folders[0].Summary)
	}
	return loaded, nil
}

// joinTables makes a run of CSV files. Where they are a run folder's, the rest of it adds what they lack.
func (l *loader) joinTables(input string, folder saved.Folder) (Loaded, error) {
	if l.hasTraces {
		return Loaded{}, errors.New("a CSV file cannot be read together with a trace")
	}
	if l.Chooses() {
		return Loaded{}, errors.New(
			"a CSV file has no spans for a flag such as --trace, --stage or --since to choose from")
	}
	run, err := table.Join(l.tables)
	if err != nil || folder.Summary == nil {
		return Loaded{Run: run}, err
	}
	folder.Summary.Restore(run, folder.Files)
	loaded := Loaded{Run: run}
	if !folder.Summary.Running {
		loaded.Totals = folder.Summary
	}
	return loaded, saved.ReadText(input, layout.FilePasses, func(text string) error {
		passes, err := table.Passes(text)
		run.SetPasses(passes)
		return err
	})
}

// addWithinWindow turns the spans between --since and --until into records. It is a [codec.Consumer].
func (l *loader) addWithinWindow(traces ptrace.Traces) error { return l.addWithin(l.window, traces) }

// addAll is for spans that a server has chosen by their time already.
func (l *loader) addAll(traces ptrace.Traces) error { return l.addWithin(nil, traces) }

func (l *loader) addWithin(window *window, traces ptrace.Traces) error {
	// The resources are read first, since the window drops those that have no spans.
	if err := l.readResources(traces); err != nil {
		return err
	}
	if codec.CutByJaeger(traces) {
		l.cutByJaeger.Store(true)
	}
	if window != nil {
		window.apply(traces)
	}
	l.Rules.Apply(traces) // A rule matches a name as the user knows it, before it is cleaned.
	passedOn := traces
	if l.also != nil && l.KeepContent {
		passedOn = ptrace.NewTraces()
		traces.CopyTo(passedOn)
	}
	scrub.Traces(traces)
	l.keep(dialect.Read(traces))
	if l.also == nil || passedOn.SpanCount() == 0 {
		return nil
	}
	return l.also(passedOn)
}

// readResources notes what the resources say of the run, and removes those of
// the services that were not chosen.
func (l *loader) readResources(traces ptrace.Traces) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	traces.ResourceSpans().RemoveIf(func(resource ptrace.ResourceSpans) bool {
		since, wrongFormat := runfolder.ReadResource(resource.Resource())
		err = cmp.Or(err, wrongFormat)
		if since != 0 {
			l.since = since
			return true
		}
		service := dialect.Service(resource)
		l.services[service] = true
		return l.Service != "" && service != l.Service
	})
	return err
}

func (l *loader) keep(batch dialect.Batch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records = append(l.records, batch.Spans)
	for key, value := range batch.Settings {
		if l.settings[key] == nil {
			l.settings[key] = map[string]bool{}
		}
		l.settings[key][value] = true
	}
}

// choose returns the spans of the run, or says why the options leave none.
func (l *loader) choose() ([]*span.Span, error) {
	spans := withoutTwiceRecorded(passes.WithoutProvisional(l.records.Spans()))
	if len(spans) == 0 {
		if !l.lastWritten.IsZero() && l.window.last == 0 {
			const layout = "2006-01-02 15:04"
			return nil, fmt.Errorf("no log has been written since %s; the latest is of %s, so try an earlier --since",
				l.Since.Format(layout), l.lastWritten.Format(layout))
		}
		if err := l.window.missed(); err != nil {
			return nil, err
		}
		if l.Service != "" {
			return nil, fmt.Errorf("no span is of the service %q; there are spans of %s",
				l.Service, cmp.Or(words.List(slices.Sorted(maps.Keys(l.services)), 10), "no named service"))
		}
	}
	spans, err := l.chooseSessions(spans)
	switch {
	case err != nil:
		return nil, err
	case l.Turn > 0:
		return chooseByNumber(spans, l.Turn)
	case l.Trace != "":
		return chooseTurn(spans, l.Trace)
	}
	return spans, nil
}
