package input

import (
	"io"
	"time"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
)

// Options choose within the inputs.
type Options struct {
	Service      string
	Trace        string // an id, the start of one, or "slowest"
	Since, Until time.Time
	Rules        dialect.Rules
	Limit        int // of the traces that a search of Jaeger takes

	// KeepContent gives the consumer of [Load] the spans as they came, with
	// their prompts and secrets. The run is made of clean ones all the same.
	KeepContent bool

	Stdin io.Reader
	Warn  func(text string)
}

// Chooses reports whether the options leave spans out or change their stages, so
// that a run's saved figures do not apply.
func (o Options) Chooses() bool {
	return o.Trace != "" || o.Service != "" || len(o.Rules) > 0 || !o.Since.IsZero() || !o.Until.IsZero()
}
