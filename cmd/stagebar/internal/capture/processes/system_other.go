//go:build !linux

package processes

import (
	"errors"
	"runtime"
)

func openSystem() (system, error) {
	return nil, errors.New("that needs Linux, and this is " + runtime.GOOS)
}
