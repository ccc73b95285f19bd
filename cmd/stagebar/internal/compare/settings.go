package compare

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/words"
)

// modelKey is the name under which the models that a side called are compared.
const modelKey = "model"

// SettingChange is a variable of the experiment that differs.
type SettingChange struct {
	Key    string `json:"key"`
	Before string `json:"before"`
	After  string `json:"after"`
}

func (c SettingChange) String() string {
	return fmt.Sprintf("%s (from %s to %s)", c.Key, cmp.Or(c.Before, "unset"), cmp.Or(c.After, "unset"))
}

func listChanges(changes []SettingChange) string {
	texts := make([]string, len(changes))
	for i, change := range changes {
		texts[i] = change.String()
	}
	return words.List(texts, len(texts))
}

func changedSettings(before, after map[string]string) (changes []SettingChange) {
	all := map[string]string{}
	maps.Copy(all, before)
	maps.Copy(all, after)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if before[key] != after[key] {
			changes = append(changes, SettingChange{key, before[key], after[key]})
		}
	}
	return changes
}

// compareSettings finds what the user changed, and what stagebar saw change. Only the
// first can make a comparison mixed.
func (d *Diff) compareSettings() {
	d.Settings, d.Noted, d.RulesAdded, d.RulesRemoved = []SettingChange{}, []SettingChange{}, []string{}, []string{}
	if !d.before.summary.Spans.Known() || !d.after.summary.Spans.Known() {
		return // A bare CSV file has no settings to differ.
	}
	d.Settings = append(d.Settings, changedSettings(d.before.summary.Settings, d.after.summary.Settings)...)
	for _, change := range changedSettings(d.before.noted(), d.after.noted()) {
		// A side with no tape was live. One with no endpoint or model just does not tell.
		known := change.Key == names.NotedTape || change.Key == names.NotedPace || change.Before != "" && change.After != ""
		said := slices.ContainsFunc(d.Settings, func(setting SettingChange) bool { return setting.Key == change.Key })
		if known && !said {
			d.Noted = append(d.Noted, change)
		}
	}
	d.compareIgnoreRules()
}

func (s *Side) noted() map[string]string {
	noted := map[string]string{modelKey: strings.Join(s.models, ", ")}
	maps.Copy(noted, s.summary.Noted)
	delete(noted, names.NotedIgnoreRules)
	return noted
}

func (d *Diff) compareIgnoreRules() {
	before, knownBefore := d.before.summary.Noted[names.NotedIgnoreRules]
	after, knownAfter := d.after.summary.Noted[names.NotedIgnoreRules]
	old, updated := strings.Split(before, "\n"), strings.Split(after, "\n")
	if !knownBefore || !knownAfter {
		// A run of an earlier release has only a digest, and the rules that left a file out.
		digestChanged := slices.ContainsFunc(d.Settings, func(c SettingChange) bool { return c.Key == names.SettingIgnores })
		if !digestChanged || d.before.files == nil || d.after.files == nil {
			return
		}
		old, updated = d.before.rulesThatMatched(), d.after.rulesThatMatched()
	}
	d.RulesAdded, d.RulesRemoved = without(updated, old), without(old, updated)
}

// ruleReason is how files.csv gives the rule that left a file out: FILE:LINE: PATTERN.
var ruleReason = regexp.MustCompile(`^(.+?):\d+(: .+)$`)

func (s *Side) rulesThatMatched() (rules []string) {
	for _, file := range s.files {
		if parts := ruleReason.FindStringSubmatch(file.Reason); parts != nil {
			rules = append(rules, parts[1]+parts[2]) // A rule that moved to another line is the same.
		}
	}
	return rules
}

// without returns each of rules that is not among others, once.
func without(rules, others []string) []string {
	seen, rest := map[string]bool{"": true}, []string{}
	for _, rule := range others {
		seen[rule] = true
	}
	for _, rule := range rules {
		if !seen[rule] {
			seen[rule], rest = true, append(rest, rule)
		}
	}
	return rest
}

func (d *Diff) checkMixed() error {
	const mostKeys = 20
	for _, side := range []*Side{d.before, d.after} {
		if len(side.mixed) > 0 {
			return fmt.Errorf("the runs in %s are no samples of one thing: they differ in %s",
				side.name, words.List(side.mixed, mostKeys))
		}
	}
	if len(d.Settings) < 2 {
		return nil
	}
	return fmt.Errorf("%d settings changed: %s", len(d.Settings), listChanges(d.Settings))
}
