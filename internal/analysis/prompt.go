package analysis

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/internal/model/work"
)

// Prompts sums up the requests that were weighed. All sizes are in bytes.
type Prompts struct {
	Calls int
	// First is the size of the first prompt in the conversation of the Largest.
	First, Largest int64
	Sent, Reused   int64 // over all calls
	Continued      int   // the calls that continued an earlier one
	Breaks         []Amount
	// Parts, Tools, Servers and Results are of the largest prompt. Tools has the
	// definitions, Servers adds those up by MCP server, and Results has the tools' results.
	Parts, Tools, Servers, Results []Amount
}

// Amount is how much there is of something. Lists of them have the largest first.
type Amount struct {
	Name string
	N    int64
}

func amounts(byName map[string]int64) (list []Amount) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if name != "" && byName[name] > 0 {
			list = append(list, Amount{name, byName[name]})
		}
	}
	slices.SortStableFunc(list, func(a, b Amount) int { return cmp.Compare(b.N, a.N) })
	return list
}

// Prompts returns what the run's prompts were made of, and how they followed one another.
func (r *Run) Prompts() (p Prompts) {
	breaks := map[string]int64{}
	began := map[uint64]int64{} // by span id: the size at which that call's conversation began
	for _, c := range r.Calls {
		prompt := c.Facts().Prompt
		if prompt == nil || prompt.Bytes.N() == 0 {
			continue
		}
		size := prompt.Bytes.N()
		p.Calls++
		p.Sent, p.Reused = p.Sent+size, p.Reused+prompt.Reused.N()
		began[c.ID] = cmp.Or(began[prompt.Continues], size)
		if size >= p.Largest {
			p.First, p.Largest = began[c.ID], size
		}
		if prompt.Continues != 0 {
			p.Continued++
		}
		cause, _, _ := strings.Cut(prompt.Break, " ") // A message's number makes no other cause.
		breaks[cause]++
	}
	if p.Calls == 0 {
		return p
	}
	parts, tools, servers, results := map[string]int64{}, map[string]int64{}, map[string]int64{}, map[string]int64{}
	for _, part := range r.PromptParts() {
		parts[part.Part] += part.Bytes
		switch part.Part {
		case work.PartTools:
			tools[part.Name] += part.Bytes
			servers[mcpServer(part.Name)] += part.Bytes
		case work.PartToolResult:
			results[part.Name] += part.Bytes
		}
	}
	p.Breaks, p.Parts, p.Tools = amounts(breaks), amounts(parts), amounts(tools)
	p.Servers, p.Results = amounts(servers), amounts(results)
	return p
}

// mcpServer returns the server in a tool's name, or nothing. Claude Code and Codex
// write mcp__SERVER__TOOL, and Gemini CLI mcp_SERVER_TOOL.
func mcpServer(tool string) string {
	for _, separator := range []string{"__", "_"} {
		rest, isMCP := strings.CutPrefix(tool, "mcp"+separator)
		if isMCP {
			server, _, _ := strings.Cut(rest, separator)
			return server
		}
	}
	return ""
}
