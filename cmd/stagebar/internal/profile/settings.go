package profile

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/stagebar/stagebar/internal/names"
)

// Settings returns the variables of the experiment that are known before it starts.
func (c Config) Settings(ctx context.Context) map[string]string {
	settings := map[string]string{
		names.SettingTree: treeName(ctx, c.Root),
		names.SettingCap:  strconv.FormatInt(c.Cap, 10),
		"suffixes":        "all",
	}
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
func (p *Profiler) learntSettings() (settings []attribute.KeyValue) {
	settings = append(settings, attribute.String(names.SettingPrefix+names.SettingEndpoint, p.wire.name()))
	if p.tree != nil {
		ignores := "off"
		if p.Ignores {
			ignores = "on:" + p.tree.Rules
		}
		settings = append(settings, attribute.String(names.SettingPrefix+names.SettingIgnores, ignores))
	}
	return settings
}

// maxNotedRules keeps the summary small under a generated ignore file.
const maxNotedRules = 1000

// notedRules returns the ignore rules in force, from which diff names the one that
// changed. They hold file names, so they are on no span.
func (p *Profiler) notedRules() string {
	rules := p.tree.Patterns
	return strings.Join(rules[:min(len(rules), maxNotedRules)], "\n")
}

// treeName names the tree, so that diff can tell whether two runs measured the same one. In a
// repository it is a hash of the repository's identity and root's path within it, which two
// checkouts share. Outside one, it is the folder's name.
func treeName(ctx context.Context, root string) string {
	if id := repositoryID(ctx, root, maxLocalClones); id != "" {
		within := git(ctx, root, "rev-parse", "--show-prefix")
		return strings.TrimSuffix(fmt.Sprintf("git:%.6x/%s", sha256.Sum256([]byte(id)), within), "/")
	}
	absolute, _ := filepath.Abs(root) // The walk reports a root that is not there.
	return filepath.Base(absolute)
}

// remote takes the host and the path from https://user@host:1/path.git or user@host:path.
var remote = regexp.MustCompile(`^(?:\w+://)?(?:[^/]*@)?([^/:]{2,})(?::\d+/|[:/])/?(.+?)(?:\.git)?/?$`)

// maxLocalClones is how far a clone of a local clone is followed, since origins can form a circle.
const maxLocalClones = 4

// repositoryID prefers the origin to the first commit, which a shallow clone lacks.
func repositoryID(ctx context.Context, dir string, hops int) string {
	origin := strings.TrimPrefix(git(ctx, dir, "config", "--get", "remote.origin.url"), "file://")
	if filepath.IsAbs(origin) && hops > 0 {
		if id := repositoryID(ctx, origin, hops-1); id != "" {
			return id
		}
	} else if match := remote.FindStringSubmatch(origin); match != nil && strings.Contains(origin, ":") {
		return strings.ToLower(match[1] + "/" + match[2])
	}
	return git(ctx, dir, "rev-list", "--max-parents=0", "--first-parent", "HEAD")
}

// git returns nothing where git fails, as it does outside a repository.
func git(ctx context.Context, dir string, args ...string) string {
	out, err := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}
