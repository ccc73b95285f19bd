package traceio

import (
	"cmp"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/traceio/codec"
	"github.com/stagebar/stagebar/internal/dialect"
	"github.com/stagebar/stagebar/internal/runfile"
)

// These stay until their callers use codec, dialect and runfile themselves.

// MaxDepth is [codec.MaxDepth].
const MaxDepth = codec.MaxDepth

// Folder is [runfile.Folder].
type Folder = runfile.Folder

// The functions that have moved.
var (
	DecodeOTLP = codec.OTLPJSON
	Keep       = dialect.Keep
	IsRun      = runfile.IsRun
	RunsIn     = runfile.RunsIn
	ReadFolder = runfile.ReadFolder
)

// CheckTimes is [codec.CheckTimes] for every span.
func CheckTimes(traces ptrace.Traces) (err error) {
	for span := range dialect.Spans(traces) {
		err = cmp.Or(err, codec.CheckTimes(span))
	}
	return err
}
