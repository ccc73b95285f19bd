package input

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/internal/words"
)

// logSuffixes end the names of the files in a folder that may be an agent's logs.
var logSuffixes = []string{".jsonl", ".jsonl.gz", ".jsonl.zst", ".jsonl.record"}

// mostUnread is how many files that could not be read are named.
const mostUnread = 3

// logFormat returns the format of a file that starts with head, or nil if it is no agent's log.
func logFormat(head []byte) *agentlog.Format { return agentlog.Recognize(head, agents.Logs()) }

// readLogsIn reads the agents' logs in a folder, at any depth, and returns how many there
// are. It passes over all other files, and notes those that it cannot read.
func (l *loader) readLogsIn(ctx context.Context, dir string) (found int, err error) {
	// The separator makes the walk follow dir if it is a link.
	err = filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		isCandidate := slices.ContainsFunc(logSuffixes, func(suffix string) bool { return strings.HasSuffix(path, suffix) })
		if err == nil && isCandidate && !entry.IsDir() {
			var isLog bool
			if isLog, err = l.readIfLog(ctx, path); isLog {
				found++
			}
		}
		if err != nil && ctx.Err() == nil {
			if wrapped, ok := errors.AsType[*fs.PathError](err); ok {
				err = wrapped.Err
			}
			l.unread = append(l.unread, fmt.Sprintf("%s (%v)", path, err))
		}
		return ctx.Err()
	})
	return found, err
}

func (l *loader) readIfLog(ctx context.Context, path string) (isLog bool, err error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false, cmp.Or(err, errors.New("it is not a regular file")) // To open a pipe would wait for its writer.
	}
	in, closeFile, err := l.open(path)
	if err != nil {
		return false, err
	}
	defer closeFile()
	head, in := headOf(in)
	format := logFormat(head)
	if format == nil {
		return false, nil
	}
	return true, l.readLog(ctx, path, format, in)
}

// noteUnread names the files on standard error. The report, which gets shared, only counts them.
func (l *loader) noteUnread() []string {
	if len(l.unread) == 0 {
		return nil
	}
	l.Warn("cannot read all of " + words.List(l.unread, mostUnread))
	return []string{words.Count(len(l.unread), "file") + " could not be read to the end, so some work may be missing."}
}

// readLog reads one log, unless another of the inputs has led to it already.
func (l *loader) readLog(ctx context.Context, name string, format *agentlog.Format, in *bufio.Reader) error {
	name = filepath.Clean(name)
	if l.logsRead[name] {
		return nil
	}
	l.logsRead[name], l.hasTraces = true, true
	return l.logs.Read(ctx, format, in)
}

// readSubAgentLogs reads the logs that an agent keeps beside a session's own, if it does.
func (l *loader) readSubAgentLogs(ctx context.Context, session string, format *agentlog.Format) error {
	if format.SubAgentFolder == nil {
		return nil
	}
	dir := format.SubAgentFolder(session)
	if !isDir(dir) {
		return nil
	}
	_, err := l.readLogsIn(ctx, dir)
	return err
}
