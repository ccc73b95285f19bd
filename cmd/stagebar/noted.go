package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
	"github.com/stagebar/stagebar/internal/names"
)

// maxNotedRules is how many ignore rules a run notes.
const maxNotedRules = 1000

// noted returns the settings that run notes by itself, so that diff can show what else changed.
func (o *tapeOptions) noted(routes []proxy.Route, hosts proxy.Hosts) map[string]string {
	noted := map[string]string{names.NotedPrefix + names.NotedIgnoreRules: strings.Join(ignoreRules(), "\n")}
	var servers []string
	for _, route := range routes {
		servers = append(servers, route.Upstream.Scheme+"://"+route.Upstream.Host) // The rest may hold a key.
	}
	for _, host := range hosts {
		servers = append(servers, "https://"+host.String())
	}
	if len(servers) > 0 {
		slices.Sort(servers)
		noted[names.NotedPrefix+names.NotedEndpoint] = strings.Join(slices.Compact(servers), ", ")
	}
	if o.playing != "" {
		noted[names.NotedPrefix+names.NotedTape] = o.playing
		noted[names.NotedPrefix+names.NotedPace] = strconv.FormatFloat(o.pace, 'f', -1, 64)
	}
	return noted
}

// ignoreRules returns the working folder's own rules. Finding those of its subfolders
// would take a walk, and warm the caches that the command is about to be timed on.
func ignoreRules() []string { return ignoreRulesIn(".") }

func ignoreRulesIn(dir string) (rules []string) {
	for _, file := range []string{".gitignore", ".git/info/exclude", ".ignore"} {
		info, err := os.Stat(filepath.Join(dir, file))
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		text, _ := os.ReadFile(filepath.Join(dir, file)) // A file that cannot be read has no rule in force.
		for line := range strings.Lines(string(text)) {
			pattern := strings.TrimSpace(line)
			if pattern != "" && pattern[0] != '#' && len(rules) < maxNotedRules {
				rules = append(rules, file+": "+pattern)
			}
		}
	}
	return rules
}
