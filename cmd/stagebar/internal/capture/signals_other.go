//go:build !unix

package capture

import "os"

var passedSignals = []os.Signal{os.Interrupt}

// childGotItToo is always true: a console gives Ctrl-C to every process on it.
func childGotItToo(os.Signal) bool { return true }
