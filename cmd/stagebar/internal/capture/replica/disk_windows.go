package replica

import (
	"errors"
	"math"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

func sameFileSystem(a, b string) bool {
	return strings.EqualFold(filepath.VolumeName(a), filepath.VolumeName(b))
}

func roomIn(dir string) (free room, known bool) {
	var bytes uint64
	name, err := windows.UTF16PtrFromString(dir)
	known = err == nil && windows.GetDiskFreeSpaceEx(name, &bytes, nil, nil) == nil
	return room{int64(bytes), math.MaxInt64}, known
}

func clone(_, _ string) error { return errors.ErrUnsupported }

func flush(string) {}
