package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// The whole prompt is sent with every call. A part of it is worth cutting if it fills a
// large prompt, or if it defines tools that are never called. It costs tokens in any case,
// and time where it is not cached. So of a cached prompt, only MCP servers that nobody used are worth
// a word. They are also the only tools that a coding agent's user can take away.

const (
	// Tools that were never used are worth a word from leastUnusedBytes on, if they
	// are unusedShare of the largest prompt, and leastSends calls had the chance.
	leastUnusedBytes = 8_000
	unusedShare      = 0.25
	leastSends       = 2
	// Any other part is worth it where it is half of a prompt of at least heavyBytes.
	heavyBytes = 64_000
)

// What each part of a prompt is called in the text, and how to make it smaller.
var (
	partNames = map[string]string{
		work.PartTools: "tool definitions", work.PartSystem: "the system prompt", work.PartUser: "the user's messages",
		work.PartAssistant: "the model's own replies", work.PartToolResult: "tool results",
	}
	partAdvice = map[string]string{
		work.PartTools:      "turn off the tools and MCP servers that this work does not need",
		work.PartSystem:     "shorten the system prompt, and the instruction files that go into it",
		work.PartUser:       "send fewer files, or smaller ones",
		work.PartAssistant:  "compact the history, or start a new session",
		work.PartToolResult: "have the tools return less, or clear their old results from the history",
	}
)

// ifPromptDelaysFirstToken holds where the prompt is mostly not cached, and the wait
// for the first token is the wire's largest phase.
const ifPromptDelaysFirstToken condition = "the prompt delays the first token"

// heavyPrompt reports where one part fills a large prompt, or tools are sent that nobody uses.
func (s subject) heavyPrompt() Finding {
	requests := requestsOf(s.Calls, func(c timeline.Call) bool {
		return c.Facts().Prompt != nil && len(c.Facts().Prompt.Head)+len(c.Facts().Prompt.Parts) > 0 && !c.Has(span.Failed)
	})
	if len(requests) == 0 {
		return Finding{}
	}
	largest := slices.MaxFunc(requests, func(a, b request) int { return cmp.Compare(promptBytes(a), promptBytes(b)) })
	size := promptBytes(largest)
	part, partSize := largestPart(largest, func(p span.PromptPart) (string, bool) { return p.Part, true })
	used := s.Usage()
	isCached := used.CachedTokens.N() > used.InputTokens.N()/2
	unused, unusedSize, sends := s.unusedTools(requests, largest, isCached || s.ofCodingAgent())
	manyUnused := unusedSize >= leastUnusedBytes && ratio(unusedSize, size) >= unusedShare && sends >= leastSends
	isAgentsOwn := s.ofCodingAgent() && (part == work.PartTools || part == work.PartSystem)
	onePart := size >= heavyBytes && ratio(partSize, size) >= ownsShare && !isCached && !isAgentsOwn
	if !manyUnused && !onePart {
		return Finding{}
	}

	f := Finding{Next: partAdvice[part], Evidence: inCalls(largest)}
	f.Text = fmt.Sprintf("The largest part of the prompt is %s: %s of %s.",
		cmp.Or(partNames[part], part), words.Bytes(partSize), words.Bytes(size))
	tool, toolSize := largestPart(largest, func(p span.PromptPart) (string, bool) {
		return p.Name, p.Part == work.PartToolResult
	})
	if part == work.PartToolResult && tool != "" {
		f.Text += fmt.Sprintf(" Those of %s are %s.", tool, words.Bytes(toolSize))
	}
	if len(unused) > 0 && sends >= leastSends && (manyUnused || part == work.PartTools) {
		f.Text += fmt.Sprintf(" Offered in %s and never used: %s (%s).",
			words.Count(s.callsOffering(unused[0]), "model call"), words.List(unused, 3), words.Bytes(unusedSize))
	}
	removable := partSize
	if !onePart {
		removable, f.Next = unusedSize, partAdvice[work.PartTools]
		if s.ofCodingAgent() {
			f.Next = "if this work does not need the MCP server that has them, " + s.agent().MCP
		}
	}

	// A part costs at most its share of the wait, and next to none once it is cached.
	var atMost time.Duration
	for _, r := range requests {
		if r.Facts().CachedTokens.N() <= r.input()/2 && !r.isOnlyStamped() {
			atMost = plus(atMost, scale(r.wait(), ratio(removable, size)))
		}
	}
	f.Stake = s.wallTime(atMost)
	if isCached {
		f.Text += " Most of it came from the cache, so it costs room more than time."
	} else if phase, _ := s.largestPhase(); phase == work.FirstToken {
		f.meets = append(f.meets, ifPromptDelaysFirstToken)
	}
	return f
}

func promptBytes(r request) int64 { return r.Facts().Prompt.Bytes.N() }

// largestPart adds up the chosen parts of a prompt by some key, and returns the largest sum.
func largestPart(r request, keyOf func(span.PromptPart) (key string, chosen bool)) (key string, size int64) {
	sizes := map[string]int64{}
	for part := range r.Facts().Prompt.AllParts {
		if key, chosen := keyOf(part); chosen {
			sizes[key] = plus(sizes[key], part.Bytes)
		}
	}
	return largestOf(sizes)
}

// unusedTools returns the tools that every call with tools defined and that never
// ran, the largest first, with their size and the number of those calls. Side
// calls, as for a title, define no tools.
func (s subject) unusedTools(
	requests []request, largest request, onlyMCP bool,
) (unused []string, size int64, sends int) {
	type head struct { // Many calls share one.
		parts []span.PromptPart
		sends int
	}
	used, defined, heads := map[string]bool{}, map[string]int{}, map[*span.PromptPart]head{}
	for _, c := range s.Calls {
		if c.Kind == work.ToolCall {
			used[c.Name] = true
		}
	}
	note := func(parts []span.PromptPart, times int) {
		for _, part := range parts {
			switch part.Part {
			case work.PartTools:
				defined[part.Name] += times
			case work.PartToolResult:
				used[part.Name] = true
			}
		}
	}
	isTool := func(p span.PromptPart) bool { return p.Part == work.PartTools }
	for _, r := range requests {
		prompt := r.Facts().Prompt
		note(prompt.Parts, 1)
		if len(prompt.Head) > 0 {
			heads[&prompt.Head[0]] = head{prompt.Head, heads[&prompt.Head[0]].sends + 1}
		}
		if slices.ContainsFunc(prompt.Head, isTool) || slices.ContainsFunc(prompt.Parts, isTool) {
			sends++
		}
	}
	for _, h := range heads {
		note(h.parts, h.sends)
	}
	parts := slices.Collect(largest.Facts().Prompt.AllParts)
	slices.SortStableFunc(parts, func(a, b span.PromptPart) int { return cmp.Compare(b.Bytes, a.Bytes) })
	for _, part := range parts {
		canGo := part.Name != "" && (!onlyMCP || strings.HasPrefix(part.Name, "mcp_"))
		if part.Part == work.PartTools && canGo && defined[part.Name] == sends && !used[part.Name] {
			unused = append(unused, part.Name)
			size = plus(size, part.Bytes)
		}
	}
	return unused, size, sends
}

// callsOffering counts the calls that defined a tool. Those that failed sent it too.
func (s subject) callsOffering(tool string) int {
	return count(s.Calls, func(c timeline.Call) bool {
		prompt := cmp.Or(c.Facts().Prompt, &span.Prompt{})
		for p := range prompt.AllParts {
			if p.Part == work.PartTools && p.Name == tool {
				return true
			}
		}
		return false
	})
}
