//go:build !linux && !darwin && !windows

package replica

import "errors"

func sameFileSystem(_, _ string) bool { return true }

func roomIn(string) (free room, known bool) { return room{}, false }

func clone(_, _ string) error { return errors.ErrUnsupported }

func flush(string) {}
