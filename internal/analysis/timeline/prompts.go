package timeline

import (
	"cmp"
	"slices"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// PromptPart is a row of prompt.csv.
type PromptPart struct {
	span.PromptPart       // its Bytes are those in the largest prompt
	Sent            int64 // over all calls
}

var partOrder = []string{work.PartTools, work.PartSystem, work.PartUser, work.PartAssistant, work.PartToolResult}

// PromptParts returns what the prompts were made of: in the order in which a cache
// reads the parts, and the largest first within each. It is empty if none was weighed.
func (t *Timeline) PromptParts() (parts []PromptPart) {
	places := map[span.PromptPart]int{}
	row := func(part span.PromptPart) *PromptPart {
		part.Bytes = 0
		if _, listed := places[part]; !listed {
			places[part], parts = len(parts), append(parts, PromptPart{PromptPart: part})
		}
		return &parts[places[part]]
	}
	largest := &span.Prompt{}
	for _, c := range t.Calls {
		prompt := c.Facts().Prompt
		if prompt == nil {
			continue
		}
		if prompt.Bytes.N() >= largest.Bytes.N() {
			largest = prompt
		}
		for part := range prompt.AllParts {
			row(part).Sent += part.Bytes
		}
	}
	for part := range largest.AllParts {
		row(part).Bytes += part.Bytes
	}
	slices.SortFunc(parts, func(a, b PromptPart) int {
		return cmp.Or(cmp.Compare(slices.Index(partOrder, a.Part), slices.Index(partOrder, b.Part)),
			cmp.Compare(a.Part, b.Part),
			cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Sent, a.Sent), cmp.Compare(a.Name, b.Name))
	})
	return parts
}
