package span

import "github.com/stagebar/stagebar/internal/model/maybe"

// Prompt is what a model call's request was made of, and how it compares with
// the request that it continues.
type Prompt struct {
	Bytes, Reused maybe.Int
	Continues     uint64 // the span id of that request; 0 at the start of a conversation
	// Head has the tools and the system prompt, and is shared by the calls that send the same.
	// Parts has the rest.
	Head, Parts []PromptPart
	Unmarked    bool // the server caches only up to a marker, and there was none

	Break       string    // empty where the prompt only grew
	BreakAt     maybe.Int // about how many bytes into the system prompt
	BreakTool   string
	BreakChange string // how that tool differs: added, removed, changed or moved
}

// PromptPart is the size of one part of a prompt. Name is the tool's, for a
// definition or a result.
type PromptPart struct {
	Part, Name string
	Bytes      int64
}

// AllParts yields the parts of the whole prompt.
func (p *Prompt) AllParts(yield func(PromptPart) bool) {
	for _, parts := range [][]PromptPart{p.Head, p.Parts} {
		for _, part := range parts {
			if !yield(part) {
				return
			}
		}
	}
}
