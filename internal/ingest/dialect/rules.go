package dialect

import (
	"fmt"
	"strings"

	"github.com/tidwall/match"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

// Rule gives a stage to the spans whose name matches a pattern.
type Rule struct {
	pattern string
	stage   work.Stage
}

// NewRule checks a user's rule. In pattern, * is any text and ? any character.
func NewRule(pattern, stage string) (Rule, error) {
	rule := Rule{pattern, work.ParseStage(strings.ToLower(strings.TrimSpace(stage)))}
	if rule.stage == work.NoStage {
		return rule, fmt.Errorf("%q is no stage; use one of %s", stage, strings.Join(work.SpanStages(), ", "))
	}
	if pattern == "" {
		return rule, fmt.Errorf("the pattern for stage %s is empty", rule.stage)
	}
	return rule, nil
}

// Rules are tried in order, and the first that matches wins.
type Rules []Rule

// Apply writes the stage on each span that a rule matches, by its own name or
// its tool's. It then travels with the span, so a saved run needs no rules.
func (rules Rules) Apply(traces ptrace.Traces) {
	if len(rules) == 0 {
		return
	}
	records, i := Read(traces).Spans, 0
	for span := range Spans(traces) {
		record := records[i]
		i++
		for _, rule := range rules {
			if !match.Match(span.Name(), rule.pattern) && !match.Match(record.Name, rule.pattern) {
				continue
			}
			span.Attributes().PutStr(string(names.StageKey), rule.stage.String())
			if rule.stage == work.Wire && !record.Kind.IsRequest() {
				span.Attributes().PutStr(string(names.KindKey), work.ModelCall.String())
			}
			break
		}
	}
}
