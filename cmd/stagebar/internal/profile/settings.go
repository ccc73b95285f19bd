package profile

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/stagebar/stagebar/internal/conv"
)

// Settings returns the variables of the experiment that are known before it starts.
func (c Config) Settings(ctx context.Context) map[string]string {
	settings := map[string]string{"tree": treeName(ctx, c.Root), "cap": strconv.FormatInt(c.Cap, 10), "suffixes": "all"}
	if len(c.Suffixes) > 0 {
		suffixes := strings.Split(strings.ToLower(strings.Join(c.Suffixes, ",")), ",")
		slices.Sort(suffixes)
		settings["suffixes"] = strings.Join(slices.Compact(suffixes), ",")
	}
	if c.Endpoint != nil {
		settings["model"] = c.Endpoint.model
	}
	if c.Secrets {
		settings["secrets"] = "packed"
	}
	if c.CountTokens != nil {
		settings["tokens"] = "counted"
	}
	if c.Patch != nil {
		settings["patch"] = fmt.Sprintf("%.4x", sha256.Sum256(c.Patch))
	}
	return settings
}

// learntSettings returns those that only the work shows: the rules in force, and
// whether the server is the mock.
func (p *profiler) learntSettings() (settings []attribute.KeyValue) {
	settings = append(settings, attribute.String(conv.SettingPrefix+conv.SettingEndpoint, p.wire.name()))
	if p.tree != nil {
		ignores := "off"
		if p.Ignores {
			ignores = "on:" + p.tree.Rules
		}
		settings = append(settings, attribute.String(conv.SettingPrefix+conv.SettingIgnores, ignores))
	}
	return settings
}

// treeName is the same for two checkouts of a repository: its first commit, and
// the way down to root. Outside one, it is the folder's name.
func treeName(ctx context.Context, root string) string {
	git := func(args ...string) string {
		out, _ := exec.CommandContext(ctx, "git", append([]string{"-C", root}, args...)...).Output() // Nothing, without a commit.
		return strings.TrimSpace(string(out))
	}
	if first := git("rev-list", "--max-parents=0", "--first-parent", "HEAD"); len(first) >= 12 {
		return strings.TrimSuffix("git:"+first[:12]+"/"+git("rev-parse", "--show-prefix"), "/")
	}
	absolute, _ := filepath.Abs(root) // The walk reports a root that is not there.
	return filepath.Base(absolute)
}
