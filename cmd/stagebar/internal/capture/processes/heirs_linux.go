package processes

import (
	"os"
	"strconv"
)

// startingTexts yields the arguments and the environment of each living process, as far as we may read them.
func startingTexts(yield func(pid int, text []byte) bool) {
	entries, _ := os.ReadDir("/proc") // Without it, none is found.
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		dir := "/proc/" + entry.Name()
		args, _ := os.ReadFile(dir + "/cmdline") // One that has ended has none, even before it is waited for.
		if len(args) == 0 {
			continue
		}
		env, _ := os.ReadFile(dir + "/environ") // Another user's is hidden.
		if !yield(pid, append(args, env...)) {
			return
		}
	}
}
