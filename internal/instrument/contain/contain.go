package contain

import (
	"fmt"

	"go.opentelemetry.io/otel"
)

// Panic is to be deferred. It stops a panic, calls giveUp, which may be nil, and
// reports to the OpenTelemetry error handler.
func Panic(giveUp func()) {
	cause := recover()
	if cause == nil {
		return
	}
	if giveUp != nil {
		giveUp()
	}
	// The value itself could quote a prompt.
	otel.Handle(fmt.Errorf("stagebar: some figures of a call are unknown, because reading it panicked with a %T", cause))
}
