package traceio

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stagebar/stagebar/internal/dialect"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/result"
)

// Limits on what is read.
const (
	MaxDocument = 256 << 20 // one JSON document, protobuf message or CSV file, after decompression
	MaxDepth    = 200       // of JSON's nesting
)

var errTooLarge = errors.New("it is over the limit of 256 MiB for one document; split it into JSON Lines")

// Options choose within the inputs.
type Options struct {
	Service string
	Trace   string // an id, the start of one, or "slowest"
	Rules   dialect.Rules
	// KeepContent leaves prompts, replies and secrets in the spans.
	KeepContent bool

	// These apply to a search of a Jaeger server.
	Since, Until time.Time
	Limit        int

	Stdin io.Reader
	Warn  func(text string)
}

// Chooses reports whether the options leave spans out or change their stages, so
// that a run's saved figures do not apply.
func (o Options) Chooses() bool {
	return o.Trace != "" || o.Service != "" || len(o.Rules) > 0 || !o.Since.IsZero() || !o.Until.IsZero()
}

// Consumer gets the spans in pieces, from several goroutines at once.
type Consumer func(ptrace.Traces) error

// scanner reads one input.
type scanner struct {
	Options
	ctx     context.Context
	name    string
	consume Consumer
	ownRun  bool // it is our trace.jsonl, whose last line a kill may have torn
	spans   atomic.Int64
	bare    *result.Run // set if it turns out to be a CSV file
}

func (s *scanner) scan() error {
	if isURL(s.name) {
		return s.readJaeger()
	}
	if s.name == "-" {
		return s.read(s.Stdin)
	}
	file, err := os.Open(s.name)
	if err != nil {
		return withoutPath(err)
	}
	defer file.Close()
	s.ownRun = filepath.Base(s.name) == names.FileTrace
	return s.read(file)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func (s *scanner) read(source io.Reader) error {
	const sniff = 4096
	in := bufio.NewReaderSize(source, jobSize)
	if magic, _ := in.Peek(2); string(magic) == "\x1f\x8b" {
		plain, err := gzip.NewReader(in)
		if err != nil {
			return fmt.Errorf("the gzip header is broken: %w", err)
		}
		source = plain
	} else {
		source = in
	}
	in = bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), sniff)
	head, _ := in.Peek(sniff) // A read error comes again with the next read.
	text := bytes.TrimSpace(head)

	var err error
	switch {
	// Protobuf starts with what JSON would take for a newline, but has control bytes.
	case len(head) > 0 && head[0] == '\n' && bytes.ContainsAny(head, "\x00\x08\x10\x12\x1a"):
		err = s.readProtobuf(in)
	case len(text) == 0 || text[0] == '{' || text[0] == '[' && !isTitle(text):
		err = s.readJSON(in)
	default:
		return s.readTable(in)
	}
	if err == nil && s.spans.Load() == 0 && (!s.ownRun || len(head) > 0) {
		return errors.New("it holds no spans")
	}
	return err
}

// isTitle tells "[draft] stage times" from a JSON array of documents.
func isTitle(text []byte) bool {
	rest := bytes.TrimSpace(text[1:])
	return len(rest) > 0 && !strings.ContainsRune("[{]", rune(rest[0]))
}

func readAll(in io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(in, MaxDocument+1))
	if len(data) > MaxDocument {
		return nil, errTooLarge
	}
	return data, readFailure(err, len(data))
}

func readFailure(err error, at int) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("it is cut off after %d bytes of content", at)
	}
	return withoutPath(err)
}

func (s *scanner) readProtobuf(in io.Reader) error {
	data, err := readAll(in)
	if err != nil {
		return err
	}
	traces, err := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(data)
	if err != nil {
		return fmt.Errorf("its %d bytes are not whole OTLP protobuf traces: %w", len(data), err)
	}
	if err := CheckTimes(traces); err != nil {
		return err
	}
	return s.deliver(traces)
}

func (s *scanner) deliver(traces ptrace.Traces) error {
	s.spans.Add(int64(traces.SpanCount()))
	return s.consume(traces)
}

// CheckTimes refuses spans whose times would make every figure wrong.
func CheckTimes(traces ptrace.Traces) error {
	const year1973, year2116 = 1e17, 1 << 62
	for span := range dialect.Spans(traces) {
		start, end := span.StartTimestamp(), span.EndTimestamp()
		if start >= year2116 || end >= year2116 || start == 0 && (end == 0 || end > year1973) {
			return fmt.Errorf("the span %.60q has no real timestamps: a time is missing, zero or out of range, such as year 1", span.Name())
		}
	}
	return nil
}
