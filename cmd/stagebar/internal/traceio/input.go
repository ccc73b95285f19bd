package traceio

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/traceio/codec"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/traceio/jaeger"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/traceio/table"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/runfile"
)

// headSize is how much of a file is looked at to tell its format.
const headSize = 64 << 10

func isURL(name string) bool {
	return strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://")
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// DisplayName returns what to call an input. It leaves out what a URL may have of secrets.
func DisplayName(name string) string {
	if name == "-" {
		return "standard input"
	}
	if u, err := url.Parse(name); err == nil && isURL(name) {
		return u.Scheme + "://" + u.Host + u.Path
	}
	return name
}

// readInput reads one of a command's arguments. It returns what the input's run
// folder has beside its trace, if it is one or is the trace of one.
func (l *loader) readInput(ctx context.Context, name string) (folder runfile.Folder, err error) {
	files := []string{name}
	switch {
	case isURL(name):
		return folder, named(name, l.readJaeger(ctx, name))
	case isDir(name):
		files, err = runfile.Sources(name)
		if err == nil {
			folder, err = runfile.ReadFolder(name)
		}
	case filepath.Base(name) == names.FileTrace:
		folder, err = runfile.ReadFolder(filepath.Dir(name))
	}
	if err != nil {
		return folder, err
	}
	for _, file := range files {
		if err := l.readFile(ctx, file); err != nil {
			return folder, named(file, err)
		}
	}
	return folder, nil
}

func named(input string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", DisplayName(input), err)
}

func (l *loader) readJaeger(ctx context.Context, address string) error {
	request, err := jaeger.NewRequest(address, jaeger.Query{Service: l.Service, Trace: l.Trace, Since: l.Since, Until: l.Until, Limit: l.Limit})
	if err != nil {
		return err
	}
	l.hasTraces = true
	if request.IsSearch() {
		return request.Fetch(ctx, l.add, l.Warn)
	}
	return request.Fetch(ctx, l.addWithinWindow, l.Warn)
}

// open returns a file's content, without its compression or byte order mark.
func (l *loader) open(name string) (*bufio.Reader, io.Closer, error) {
	file := io.NopCloser(l.Stdin)
	if name != "-" {
		opened, err := os.Open(name)
		if err != nil {
			return nil, nil, errors.Unwrap(err) // without the name
		}
		file = opened
	}
	raw := bufio.NewReaderSize(file, headSize)
	var content io.Reader = raw
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" {
		plain, err := gzip.NewReader(raw)
		if err != nil {
			return nil, nil, errors.Join(fmt.Errorf("the gzip header is broken: %w", err), file.Close())
		}
		content = plain
	}
	return bufio.NewReaderSize(transform.NewReader(content, unicode.BOMOverride(transform.Nop)), headSize), file, nil
}

func (l *loader) readFile(ctx context.Context, name string) error {
	in, file, err := l.open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	head, _ := in.Peek(headSize) // A read error comes again with the next read.
	if !codec.IsProto(head) && !codec.IsJSON(head) {
		return l.readTable(in, head)
	}
	l.hasTraces = true
	isEmpty := len(head) == 0
	var spans atomic.Int64
	consume := func(traces ptrace.Traces) error {
		spans.Add(int64(traces.SpanCount()))
		return l.addWithinWindow(traces)
	}
	if codec.IsProto(head) {
		err = codec.ReadProto(in, consume)
	} else {
		err = codec.ReadJSON(ctx, in, consume)
	}

	// Our own trace is empty if nothing happened, and a kill can tear its last line.
	isOurs := filepath.Base(name) == names.FileTrace
	if cut, ok := errors.AsType[codec.CutOffError](err); ok && cut.OneLine && isOurs && spans.Load() > 0 {
		l.Warn(fmt.Sprintf("%s: line %d is torn, as after a kill, and is passed over", name, cut.Line))
		return nil
	}
	if err == nil && spans.Load() == 0 && (!isOurs || !isEmpty) {
		return errors.New("it holds no spans")
	}
	return err
}

func (l *loader) readTable(in io.Reader, head []byte) error {
	if err := codec.Foreign(head); err != nil {
		return err
	}
	text, err := codec.ReadText(in)
	if err != nil {
		return err
	}
	run, err := table.Read(text)
	l.tables = append(l.tables, run)
	return err
}
