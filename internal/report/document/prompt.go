package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

var partLabels = map[string]string{work.PartTools: "tool definitions", work.PartToolResult: "tool results"}

func (d *Document) describePrompts(r *analysis.Run) {
	p := r.Prompts()
	if p.Calls == 0 {
		return
	}
	size := words.Bytes(p.Largest)
	if p.First != p.Largest {
		size = fmt.Sprintf("grew from %s to %s", words.Bytes(p.First), size)
	}
	var parts []string
	for _, part := range p.Parts {
		parts = append(parts, cmp.Or(partLabels[part.Name], part.Name)+" "+words.Bytes(part.N))
	}
	if len(parts) > 0 {
		size += ": " + strings.Join(parts, ", ")
	}
	d.PromptFacts = []Fact{{"prompt", size}}

	var largest phrases
	largest.add(len(p.Tools) > 0, "definitions "+sizes(p.Tools, 2))
	largest.add(len(p.Servers) > 0, "MCP servers "+sizes(p.Servers, 3))
	largest.add(len(p.Results) > 0, "results "+sizes(p.Results, 2))
	if len(largest) > 0 {
		d.PromptFacts = append(d.PromptFacts, Fact{"largest", strings.Join(largest, "; ")})
	}
	if p.Continued > 0 {
		text := fmt.Sprintf("%s of the %s sent; %s", words.Share(p.Reused, p.Sent), words.Bytes(p.Sent), breaksOf(r, p))
		d.PromptFacts = append(d.PromptFacts, Fact{"sent again", text})
	}
}

func sizes(amounts []analysis.Amount, most int) string {
	var texts []string
	for _, amount := range amounts[:min(len(amounts), most)] {
		texts = append(texts, screen.Clip(amount.Name, 40)+" "+words.Bytes(amount.N))
	}
	return strings.Join(texts, ", ")
}

func breaksOf(r *analysis.Run, p analysis.Prompts) string {
	if len(p.Breaks) == 0 {
		if slices.ContainsFunc(r.Calls, func(c timeline.Call) bool { return c.Has(span.Compaction) }) {
			return "between compactions, the prompt only grew"
		}
		return "the prompt only grew"
	}
	var texts []string
	for _, cause := range p.Breaks {
		texts = append(texts, fmt.Sprintf("%s (%s)", cause.Name, words.Count(cause.N, "call")))
	}
	return "broken by " + words.List(texts, 3)
}
