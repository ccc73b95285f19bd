//go:build !linux

package replica

import "io/fs"

// folderPair has a quicker way to copy small files only on Linux.
type folderPair struct{}

func openPair(_, _ string) folderPair { return folderPair{} }

func (folderPair) close() {}

func (folderPair) copyQuickly(fs.FileInfo) bool { return false }
