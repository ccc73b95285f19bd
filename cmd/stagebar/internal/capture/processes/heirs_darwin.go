package processes

import "golang.org/x/sys/unix"

// startingTexts yields the arguments and the environment of each living process, as far as we may read them.
func startingTexts(yield func(pid int, text []byte) bool) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // Without it, none is found.
	for _, process := range all {
		pid := int(process.Proc.P_pid)
		if text, err := unix.SysctlRaw("kern.procargs2", pid); err == nil && !yield(pid, text) {
			return
		}
	}
}
