package codec

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/ingest/scrub/redact"
)

// Limits on what is read.
const (
	MaxDocument = 256 << 20 // one JSON document, protobuf message or CSV file, after decompression
	MaxDepth    = 200       // of nesting
)

var (
	errTooLarge = errors.New("it is over the limit of 256 MiB for one document; split it into JSON Lines")
	errTooDeep  = fmt.Errorf("it is nested deeper than the limit of %d", MaxDepth)
)

// ReadText reads one whole document.
func ReadText(in io.Reader) (string, error) {
	var text strings.Builder
	err := readDocument(&text, in)
	return text.String(), err
}

func readDocument(into io.Writer, in io.Reader) error {
	size, err := io.Copy(into, io.LimitReader(in, MaxDocument+1))
	if size > MaxDocument {
		return errTooLarge
	}
	return readFailure(err, int(size))
}

// readFailure leaves out the file's name, which the caller puts in front.
func readFailure(err error, at int) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("it is cut off after %d bytes of content", at)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// CheckTimes refuses a span whose times would make every figure wrong.
func CheckTimes(span ptrace.Span) error {
	if !dialect.HasTimes(int64(span.StartTimestamp()), int64(span.EndTimestamp())) {
		return fmt.Errorf("the span %.60q has no real timestamps: a time is missing, zero or out of range, such as year 1",
			redact.Name(span.Name()))
	}
	return nil
}

func checkAllTimes(traces ptrace.Traces) error {
	for span := range dialect.Spans(traces) {
		if err := CheckTimes(span); err != nil {
			return err
		}
	}
	return nil
}
