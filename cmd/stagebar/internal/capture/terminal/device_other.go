//go:build !linux && !darwin

package terminal

import "os"

// device is a terminal whose state is not read on this system.
type device struct{}

func open(*os.File) *device       { return &device{} }
func (*device) close()            {}
func (*device) awaitsInput() bool { return false }
