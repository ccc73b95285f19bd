package traceio

import (
	"bufio"
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/traceio/agentlog"
)

// logSuffixes end the names of the files in a folder that may be an agent's logs.
var logSuffixes = []string{".jsonl", ".jsonl.gz", ".jsonl.zst"}

// logsGCPercent keeps months of logs within a small memory. By default the heap
// would grow to twice what their records need, and the time goes to parsing anyway.
const logsGCPercent = 30

// readLogsIn reads the agents' logs in a folder, at any depth, and returns how
// many there are. It passes over all other files.
func (l *loader) readLogsIn(ctx context.Context, dir string) (found int, err error) {
	// The separator makes the walk follow dir if it is a link.
	err = filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		isCandidate := slices.ContainsFunc(logSuffixes, func(suffix string) bool { return strings.HasSuffix(path, suffix) })
		if err != nil || !isCandidate || entry.IsDir() {
			return cmp.Or(err, ctx.Err())
		}
		in, closeFile, err := l.open(path)
		if err != nil {
			return named(path, err)
		}
		defer closeFile()
		head, _ := in.Peek(headSize) // A read error comes again with the next read.
		if !agentlog.Is(head) {
			return nil
		}
		found++
		return named(path, l.readLog(ctx, path, head, in))
	})
	return found, err
}

// readLog reads one log, unless another of the inputs has led to it already.
func (l *loader) readLog(ctx context.Context, name string, head []byte, in *bufio.Reader) error {
	name = filepath.Clean(name)
	if l.logsRead[name] {
		return nil
	}
	l.logsRead[name], l.hasTraces = true, true
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(logsGCPercent)
	}
	return l.logs.Read(ctx, head, in)
}

// readSubAgentLogs reads the logs that Claude Code keeps beside SESSION.jsonl, in
// SESSION/subagents.
func (l *loader) readSubAgentLogs(ctx context.Context, session string) error {
	dir := filepath.Join(strings.TrimSuffix(session, ".jsonl"), "subagents")
	if !isDir(dir) {
		return nil
	}
	_, err := l.readLogsIn(ctx, dir)
	return err
}
