package input

import (
	"io"
	"time"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/price"
)

// Options choose within the inputs.
type Options struct {
	Service          string
	Trace            string // an id, the start of one, or "slowest"
	Project, Session string // a name; an id, or the start of one
	Turn             int    // from 1
	Since, Until     time.Time
	Prices           price.Table
	Titles           bool
	Rules            dialect.Rules
	Limit            int // of the traces that a search of Jaeger takes

	// KeepContent gives the consumer of [Load] the spans as they came, with
	// their prompts and secrets. The run is made of clean ones all the same.
	KeepContent bool

	Stdin io.Reader
	Warn  func(text string)
	// Progress may be nil. It is told how many files are to be read, and step is called for each.
	Progress func(files int) (step, done func())
}

// Chooses reports whether the options leave spans out or change their stages, so
// that a run's saved figures do not apply.
func (o Options) Chooses() bool {
	return o.Trace != "" || o.Project != "" || o.Session != "" || o.Turn > 0 || o.Service != "" ||
		len(o.Rules) > 0 || !o.Since.IsZero() || !o.Until.IsZero()
}

func (o Options) progress(files int) (step, done func()) {
	if o.Progress == nil {
		return func() {}, func() {}
	}
	return o.Progress(files)
}
