package otelpack

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stagebar/stagebar/otelpack/internal/text"
	"github.com/stagebar/stagebar/otelpack/internal/tree"
)

// promptWriter writes files into a prompt, one after another.
type promptWriter struct {
	ctx     context.Context
	out     *bufio.Writer
	root    string
	secrets bool
	files   text.Reader
}

func newPromptWriter(ctx context.Context, w io.Writer, root string, secrets bool) *promptWriter {
	return &promptWriter{ctx: ctx, out: bufio.NewWriterSize(w, 64<<10), root: root, secrets: secrets}
}

// header quotes a path that could otherwise break its line or the encoding.
func header(path string) string {
	if !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
		path = strconv.Quote(path)
	}
	return "==> " + path + " <==\n"
}

// add writes as much of file as fits in room. A file that cannot be read is
// skipped; the error is the context's or the writer's.
func (p *promptWriter) add(file File, room int64) (PackedFile, error) {
	result := PackedFile{File: file, Status: StatusOverCap}
	head := header(file.Path)
	if int64(len(head)) > room {
		return result, nil
	}
	if err := p.ctx.Err(); err != nil {
		return result, err
	}
	source, size, err := tree.Open(filepath.Join(p.root, file.Path))
	if err == nil {
		defer source.Close()
		result.Size = size
		err = p.files.Begin(source, size, p.secrets)
	}
	if err != nil {
		result.Status, result.Reason = StatusSkipped, skipReason(err)
		return result, nil
	}

	write := func(chunk []byte) error {
		if result.PackedBytes == 0 { // The header goes out with the first text, or not at all.
			_, _ = p.out.WriteString(head) // bufio keeps the error for the next write.
			result.PackedBytes = int64(len(head))
		}
		_, err := p.out.Write(chunk)
		result.PackedBytes += int64(len(chunk))
		return errors.Join(writeFailure(err), p.ctx.Err())
	}
	room -= int64(len(head))
	for last := byte('\n'); ; {
		chunk, err := p.files.Next(room)
		if errors.Is(err, io.EOF) {
			result.Status = StatusPacked
			if last != '\n' && room > 0 {
				chunk = []byte("\n")
			}
			err = write(chunk)
			return result, err
		}
		fits := text.Prefix(chunk, room)
		if len(fits) > 0 {
			if err := write(fits); err != nil {
				return result, err
			}
			room, last, result.Status = room-int64(len(fits)), fits[len(fits)-1], StatusCut
		}
		if err != nil {
			result.Reason = skipReason(err)
		}
		if err != nil || len(fits) < len(chunk) {
			return result, nil
		}
	}
}

func (p *promptWriter) flush() error { return writeFailure(p.out.Flush()) }

func writeFailure(err error) error {
	if err != nil {
		return fmt.Errorf("cannot write the prompt: %w", err)
	}
	return nil
}

func skipReason(err error) string {
	if errors.Is(err, text.ErrBinary) || errors.Is(err, text.ErrSecret) {
		return err.Error()
	}
	return "unreadable: " + tree.Cause(err).Error()
}
