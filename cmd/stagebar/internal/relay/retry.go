package relay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v7"
)

const (
	// A collector that does not say how long to wait gets this many tries, with
	// pauses that double from firstPause. That is about 4 seconds in all.
	maxTries   = 5
	firstPause = 250 * time.Millisecond
	// One that says so is obeyed for this long, as the SDK's exporters do.
	maxRetrying = time.Minute
)

// transientError is a failure that OTLP says to retry.
type transientError struct {
	error
	wait time.Duration // what the collector asked for, or 0
}

func (e transientError) Unwrap() error { return e.error }

// retry calls try until it succeeds, fails for good, or has had its time.
func retry(ctx context.Context, try func() (Rejection, error)) (Rejection, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = firstPause, 2
	unguided := 0
	rejected, err := backoff.Retry(ctx, func() (Rejection, error) {
		rejected, err := try()
		transient, again := errors.AsType[transientError](err)
		if again && transient.wait > 0 {
			cause := fmt.Errorf("%w, and asked to wait %s", err, transient.wait.Round(time.Millisecond))
			return rejected, backoff.RetryAfter(transient.wait, cause)
		}
		unguided++
		if again && unguided < maxTries {
			return rejected, err
		}
		return rejected, backoff.Permanent(err)
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(maxRetrying))
	if stopped := backoff.AsRetryError(err); stopped != nil {
		err = stopped.LastErr // the collector's reason, and not the loop's
	}
	return rejected, err
}
