package tape

import (
	"net/http"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
)

// Mode is what a run does with a tape through its passes: record one, replay one, or neither.
type Mode interface {
	// Transport returns what the proxies are to use in place of upstream.
	Transport(upstream http.RoundTripper) http.RoundTripper
	// BeginPass is called before the command starts. A warm-up is not measured.
	BeginPass(measured bool)
	// Ran is called before the end of a measured pass, with the programs that were seen in it.
	Ran(lives []processes.Life)
	// EndPass is called when the command has ended, well or not. The note, if any, is for
	// the user. After an error the pass is no fair measurement.
	EndPass(succeeded bool) (note string, err error)
	Close() error
}

// None is the mode of a run that has no tape.
var None Mode = none{}

type none struct{}

func (none) Transport(upstream http.RoundTripper) http.RoundTripper { return upstream }
func (none) BeginPass(bool)                                         {}
func (none) Ran([]processes.Life)                                   {}
func (none) EndPass(bool) (string, error)                           { return "", nil }
func (none) Close() error                                           { return nil }

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
