package input

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"iter"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/codec"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/livedb"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/logfiles"
	"github.com/stagebar/stagebar/internal/words"
)

// mostUnread is how many files that could not be read are named.
const mostUnread = 3

// logFormat returns the format of a file that starts with head, or nil if it is no agent's log.
func logFormat(head []byte) *agentlog.Format { return agentlog.Recognize(head, agents.Logs()) }

// parsed is what came of one file in a folder. Its log is nil if it is none.
type parsed struct {
	log *agentlog.File
	err error
}

// readLogsIn reads the agents' logs in some folders, at any depth, and returns how many there
// are. It passes over all other files, and notes those that it cannot read.
func (l *loader) readLogsIn(ctx context.Context, patterns []string, dirs ...string) (found int, err error) {
	files, faults := logfiles.Find(ctx, dirs, patterns...)
	l.unread = append(l.unread, faults...)
	files = slices.DeleteFunc(files, func(f logfiles.File) bool {
		isOld := f.EndsBefore(l.Since)
		if isOld {
			l.lastWritten = f.Written
		}
		isSkipped := isOld || !l.isNewLog(f.Path)
		if isSkipped {
			found++
		}
		return isSkipped
	})
	step, done := l.progress(len(files))
	defer done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for file, result := range inParallel(files, func(f logfiles.File) parsed { return l.parseIfLog(ctx, f.Path) }) {
		step()
		if result.err != nil && ctx.Err() == nil {
			l.unread = append(l.unread, logfiles.Fault(file.Path, result.err))
		}
		if result.log != nil {
			found++
			if err := l.addLog(result.log); err != nil {
				return found, err
			}
		}
	}
	return found, ctx.Err()
}

// inParallel works on all cores, a few items ahead of its caller, and yields the results in order.
func inParallel[T, R any](items []T, work func(T) R) iter.Seq2[T, R] {
	return func(yield func(T, R) bool) {
		ahead := 2 * runtime.GOMAXPROCS(0)
		results := make([]chan R, len(items))
		start := func(i int) {
			if i < len(items) {
				results[i] = make(chan R, 1)
				go func(result chan<- R) { result <- work(items[i]) }(results[i])
			}
		}
		for i := range ahead {
			start(i)
		}
		for i, item := range items {
			result := <-results[i]
			results[i] = nil
			start(i + ahead)
			if !yield(item, result) {
				return
			}
		}
	}
}

func (l *loader) parseIfLog(ctx context.Context, path string) parsed {
	in, closeFile, err := l.open(path)
	if err != nil {
		return parsed{err: err}
	}
	defer closeFile()
	head, in := headOf(in)
	if livedb.Is(head) {
		log, err := l.source(path).ReadDatabase(ctx, agents.Logs())
		if errors.Is(err, agentlog.ErrNoLog) {
			return parsed{}
		}
		return parsed{log, err}
	}
	format := logFormat(head)
	if format == nil {
		return parsed{}
	}
	log, err := l.source(path).Read(ctx, format, head, in)
	return parsed{log, err}
}

func (l *loader) source(name string) agentlog.Source {
	if name == "-" {
		name = ""
	} else if whole, err := filepath.Abs(name); err == nil { // The folders above a log may say whose it is.
		name = whole
	}
	return agentlog.Source{Path: name, Since: l.Since}
}

// readDatabase reads a database that was named.
func (l *loader) readDatabase(ctx context.Context, name string, head []byte) error {
	if !l.isNewLog(name) {
		return nil
	}
	if !livedb.IsAt(l.source(name).Path) {
		return errors.New("a database can be read only from its own file, unpacked")
	}
	log, err := l.source(name).ReadDatabase(ctx, agents.Logs())
	if errors.Is(err, agentlog.ErrNoLog) {
		return codec.Foreign(head)
	}
	return cmp.Or(err, l.addLog(log))
}

func (l *loader) addLog(log *agentlog.File) error {
	if log.Spared.After(l.lastWritten) {
		l.lastWritten = log.Spared
	}
	return l.logs.Add(log)
}

// noteUnread names the files on standard error. The report, which gets shared, only counts them.
func (l *loader) noteUnread() []string {
	if len(l.unread) == 0 {
		return nil
	}
	l.Warn("cannot read all of " + words.List(l.unread, mostUnread))
	return []string{words.Count(len(l.unread), "file") + " could not be read to the end, so some work may be missing."}
}

// isNewLog is false if another of the inputs has led to a log already.
func (l *loader) isNewLog(path string) bool {
	path = filepath.Clean(path)
	isNew := !l.logsRead[path]
	l.logsRead[path] = true
	return isNew
}

// readLog reads one log that was named, and those that the agent keeps beside it for its sub-agents.
func (l *loader) readLog(
	ctx context.Context, name string, format *agentlog.Format, head []byte, in *bufio.Reader,
) error {
	if !l.isNewLog(name) {
		return nil
	}
	log, err := l.source(name).Read(ctx, format, head, in)
	if err = cmp.Or(err, l.logs.Add(log)); err != nil || format.SubAgentFolder == nil ||
		!isDir(format.SubAgentFolder(name)) {
		return err
	}
	_, err = l.readLogsIn(ctx, format.FileNames, format.SubAgentFolder(name))
	return err
}

// readUsualPlaces reads every agent's logs, wherever that agent keeps them.
func (l *loader) readUsualPlaces(ctx context.Context) error {
	places := logfiles.UsualPlaces(agents.Logs())
	patterns := logfiles.Patterns(agents.Logs())
	found, err := l.readLogsIn(ctx, patterns, slices.DeleteFunc(slices.Clone(places), logfiles.IsMissing)...)
	if err == nil && found == 0 {
		return logfiles.NoneIn(places)
	}
	return err
}
