package codec

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/sync/errgroup"
)

// Consumer gets spans in pieces, from several goroutines at once.
type Consumer func(ptrace.Traces) error

// IsProto reports whether a file that starts with head is OTLP in protobuf. That
// begins with what JSON would take for a newline, but has control bytes.
func IsProto(head []byte) bool {
	return len(head) > 0 && head[0] == '\n' && bytes.ContainsAny(head, "\x00\x08\x10\x12\x1a")
}

// IsJSON reports whether a file that starts with head is objects, or an array of
// them. A table's title may begin with a bracket too: "[draft] stage times".
func IsJSON(head []byte) bool {
	rest := bytes.TrimLeft(head, "[ \t\r\n")
	return len(rest) == 0 || rest[0] == '{' || rest[0] == ']'
}

// ReadProto decodes a file that is one protobuf message.
func ReadProto(in io.Reader, consume Consumer) error {
	var data bytes.Buffer
	if err := readDocument(&data, in); err != nil {
		return err
	}
	traces, err := OTLPProto(data.Bytes())
	if err := cmp.Or(err, checkAllTimes(traces)); err != nil {
		return err
	}
	return consume(traces)
}

// CutOffError says that the input ends inside a JSON document. The documents
// before it have been read.
type CutOffError struct {
	Line, Bytes int
	OneLine     bool // as when a kill tears the last line of JSON Lines
}

func (e CutOffError) Error() string {
	return fmt.Sprintf("line %d: the JSON document that starts here is cut off after %d bytes", e.Line, e.Bytes)
}

// ReadJSON decodes JSON documents that are on lines, in an array, or just one
// after another. It uses every core, since decoding is most of a report's time.
func ReadJSON(ctx context.Context, in io.Reader, consume Consumer) error {
	workers, failed := errgroup.WithContext(ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	var first earliestFailure
	sp := splitter{in: in, line: 1}
	var err error
	for err == nil && failed.Err() == nil {
		var next job
		next, err = sp.next()
		if len(next.documents) == 0 {
			continue
		}
		workers.Go(func() error {
			defer next.release()
			return first.note(next.documents[0].line, decodeAll(next.documents, consume))
		})
	}
	_ = workers.Wait() // first has it.
	if errors.Is(err, io.EOF) {
		err = sp.checkEnd()
	}
	return cmp.Or(first.err, err, ctx.Err())
}

// earliestFailure keeps the fault that is first in the input, whichever worker
// met one first.
type earliestFailure struct {
	mu   sync.Mutex
	line int
	err  error
}

func (f *earliestFailure) note(line int, err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil && (f.err == nil || line < f.line) {
		f.line, f.err = line, err
	}
	return err
}

func decodeAll(documents []document, consume Consumer) error {
	all := ptrace.NewTraces()
	for _, doc := range documents {
		traces, err := decode(doc.data)
		if err := cmp.Or(err, checkAllTimes(traces)); err != nil {
			if wrong, ok := errors.AsType[syntaxError](err); ok {
				doc.line += bytes.Count(doc.data[:min(wrong.offset, len(doc.data))], []byte("\n"))
			}
			return fmt.Errorf("line %d: %w", doc.line, err)
		}
		traces.ResourceSpans().MoveAndAppendTo(all.ResourceSpans())
	}
	return consume(all)
}
