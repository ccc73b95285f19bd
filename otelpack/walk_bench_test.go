package otelpack_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelpack"
)

// BenchmarkManyRules walks 1,000 folders that each have a .gitignore, under 5,000
// rules at the root, and gives its time as a ratio to git's.
func BenchmarkManyRules(b *testing.B) {
	for name, pattern := range map[string]string{
		"names": "gen%d.tmp", "suffixes": "*.x%d", "prefixes": "gen%d_*", "paths": "src/gen%d/*", "anywhere": "**/gen%d/out*",
	} {
		b.Run(name, func(b *testing.B) {
			var rules strings.Builder
			for i := range 5000 {
				fmt.Fprintf(&rules, pattern+"\n", i)
			}
			root := newRepo(b, ".gitignore", rules.String())
			for i := range 1000 {
				folder := fmt.Sprintf("src/p%d/q%d/", i%30, i)
				testkit.Write(b, root, folder+".gitignore", "*.log\n", folder+"a.go", "", folder+"a.log", "")
			}
			var ours, gits time.Duration
			for b.Loop() {
				start := time.Now()
				_, err := otelpack.Walk(b.Context(), root)
				testkit.Must(b, err)
				ours += time.Since(start)
				start = time.Now()
				git(b, root, "ls-files", "-co", "--exclude-standard")
				gits += time.Since(start)
			}
			b.ReportMetric(float64(ours)/float64(gits), "x-git")
		})
	}
}
