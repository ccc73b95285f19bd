//go:build !linux && !darwin

package processes

// startingTexts yields nothing, as other processes are not seen here.
func startingTexts(func(pid int, text []byte) bool) {}
