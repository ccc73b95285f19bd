package input

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/codec"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/jaeger"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/livedb"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/logfiles"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/table"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
	"github.com/stagebar/stagebar/internal/runfolder/saved"
	"github.com/stagebar/stagebar/internal/words"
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
func (l *loader) readInput(ctx context.Context, name string) (folder saved.Folder, err error) {
	files := []string{name}
	switch {
	case isURL(name):
		return folder, named(name, l.readJaeger(ctx, name))
	case isDir(name):
		files, err = l.filesIn(ctx, name)
		if len(files) > 0 {
			folder, err = saved.Read(name)
		}
	case filepath.Base(name) == layout.FileTrace:
		folder, err = saved.Read(filepath.Dir(name))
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

// filesIn returns the files to read for a run folder. Any other folder must hold
// agents' logs, which it reads itself.
func (l *loader) filesIn(ctx context.Context, dir string) ([]string, error) {
	files, noRun := saved.Sources(dir)
	if noRun == nil || runfolder.IsRun(dir) || len(runfolder.RunsIn(dir)) > 0 {
		return files, noRun
	}
	// An export has whatever name its user gave it.
	found, err := l.readLogsIn(ctx, append(logfiles.Patterns(agents.Logs()), "*.json"), dir)
	l.hasTraces = true
	if err == nil && found == 0 {
		err = fmt.Errorf("%w, and no log of %s", noRun, agents.WithLogs())
		if len(l.unread) > 0 {
			err = fmt.Errorf("%w that can be read: %s", err, words.List(l.unread, mostUnread))
		}
	}
	return nil, err
}

func named(input string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", DisplayName(input), err)
}

func (l *loader) readJaeger(ctx context.Context, address string) error {
	request, err := jaeger.NewRequest(address, jaeger.Query{
		Service: l.Service, Trace: l.Trace, Since: l.Since, Until: l.Until, Limit: l.Limit,
	})
	if err != nil {
		return err
	}
	l.hasTraces = true
	if request.IsSearch() {
		return request.Fetch(ctx, l.addAll, l.Warn)
	}
	return request.Fetch(ctx, l.addWithinWindow, l.Warn)
}

// open returns a file's content, without its compression or byte order mark.
func (l *loader) open(name string) (content *bufio.Reader, closeFile func(), err error) {
	file := io.NopCloser(l.Stdin)
	if name != "-" {
		file, err = os.Open(name)
		if err != nil {
			return nil, nil, errors.Unwrap(err) // without the name
		}
	}
	raw := buffers.Get().(*bufio.Reader)
	raw.Reset(file)
	if start, _ := raw.Peek(2); string(start) == `{"` { // A month of logs is a gigabyte of such files, which need no copy.
		return raw, func() { file.Close(); buffers.Put(raw) }, nil
	}
	plain, err := decompress(raw)
	if err != nil {
		file.Close()
		return nil, nil, fmt.Errorf("the header of its compression is broken: %w", err)
	}
	closeFile = func() {
		plain.Close()
		file.Close()
	}
	return bufio.NewReaderSize(transform.NewReader(plain, unicode.BOMOverride(transform.Nop)), headSize), closeFile, nil
}

var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, headSize) }}

func decompress(in *bufio.Reader) (io.ReadCloser, error) {
	magic, _ := in.Peek(4) // A read error comes again with the next read.
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return gzip.NewReader(in)
	case bytes.Equal(magic, []byte("\x28\xb5\x2f\xfd")):
		decoder, err := zstd.NewReader(in, zstd.WithDecoderMaxWindow(codec.MaxDocument/2))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(in), nil
}

// headOf returns the start of a file, by which to tell its format, and the whole of it to read.
func headOf(in *bufio.Reader) (head []byte, whole *bufio.Reader) {
	head, _ = in.Peek(headSize) // A read error comes again with the next read.
	if len(head) < headSize || head[0] != '{' || logFormat(head) != nil {
		return head, in
	}
	var taken bytes.Buffer
	short := agentlog.Head(io.TeeReader(io.LimitReader(in, codec.MaxDocument), &taken), headSize)
	whole = bufio.NewReaderSize(io.MultiReader(&taken, in), headSize)
	if logFormat(short) != nil {
		return short, whole
	}
	head, _ = whole.Peek(headSize)
	return head, whole
}

func (l *loader) readFile(ctx context.Context, name string) error {
	in, closeFile, err := l.open(name)
	if err != nil {
		return err
	}
	defer closeFile()
	head, in := headOf(in)
	switch format := logFormat(head); {
	case codec.IsProto(head):
		return l.readSpans(name, head, func(consume codec.Consumer) error { return codec.ReadProto(in, consume) })
	case livedb.Is(head):
		l.hasTraces = true
		return l.readDatabase(ctx, name, head)
	case format != nil:
		l.hasTraces = true
		return l.readLog(ctx, name, format, head, in)
	case codec.IsJSON(head):
		return l.readSpans(name, head, func(consume codec.Consumer) error { return codec.ReadJSON(ctx, in, consume) })
	}
	return l.readTable(in, head)
}

// readSpans runs a decoder, and checks that the file was a trace.
func (l *loader) readSpans(name string, head []byte, decode func(codec.Consumer) error) error {
	l.hasTraces = true
	var spans atomic.Int64
	err := decode(func(traces ptrace.Traces) error {
		spans.Add(int64(traces.SpanCount()))
		return l.addWithinWindow(traces)
	})

	// Our own trace is empty if nothing happened, and a kill can tear its last line.
	isOurs := filepath.Base(name) == layout.FileTrace
	if cut, ok := errors.AsType[codec.CutOffError](err); ok && cut.OneLine && isOurs && spans.Load() > 0 {
		l.Warn(fmt.Sprintf("%s: line %d is torn, as after a kill, and is passed over", name, cut.Line))
		return nil
	}
	if err == nil && spans.Load() == 0 && (!isOurs || len(head) > 0) {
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
