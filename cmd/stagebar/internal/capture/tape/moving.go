package tape

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/replica"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/rewrite"
)

// A model names files by their whole paths. So that the agent works on the tree that it is in,
// the top of the recorded tree becomes the top of that one, in each reply.

// PlayIn is like [Play], for an agent in the repository source or in copies of it. The
// tape may be from any clone. [Player.MoveTo] must be called before the first pass.
func PlayIn(source *replica.Source, path string, pace float64) (*Player, error) {
	p, err := load(path, pace)
	if err != nil {
		return nil, err
	}
	recorded := recordedTops(p.header, source)
	p.recordedTop, p.tops = recorded[len(recorded)-1], slices.Concat(recorded, p.header.CopyOf, source.Spellings)
	// Whatever is named after the move, such as the main checkout around a worktree, is still out of reach.
	p.MoveTo(string(filepath.Separator) + "elsewhere")
	if err := checkTrees(p.header, p.replies); err != nil {
		return nil, fmt.Errorf("cannot replay the tape %s: %w", path, err)
	}
	return p, nil
}

// recordedTops returns what stood for the source's top in the recording, in each spelling. The last is the real one.
func recordedTops(h fileHeader, source *replica.Source) (tops []string) {
	for _, folder := range h.Folders {
		trees := around(folder, h.Trees)
		// A clone has the working folder as deep below its top. That tells a superproject from its submodule.
		alike, isAlike := strings.CutSuffix(folder, string(filepath.Separator)+source.Below)
		switch {
		case isAlike && (len(trees) == 0 || slices.Contains(trees, alike)):
			tops = append(tops, alike)
		case slices.Contains(trees, source.Top):
			tops = append(tops, source.Top)
		default:
			tops = append(tops, append(trees, folder)[0])
		}
	}
	return tops
}

// MoveTo says where the top of the agent's tree is in the passes that follow. Its path must be plain.
func (p *Player) MoveTo(top string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	paths := movesTo(top, p.tops)
	p.top, p.replies = top, make([]*reply, len(p.recorded))
	for i, r := range p.recorded {
		p.replies[i] = r.rewritten(moving(paths))
	}
}

func movesTo(top string, from []string) rewrite.Paths {
	moves := map[string]string{}
	for _, old := range from {
		moves[old] = top
	}
	return rewrite.NewPaths(moves)
}

// asRecorded returns a request with the recording's paths, since parallel calls are told apart by their words.
func (p *Player) asRecorded(body []byte) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.top == p.recordedTop {
		return body
	}
	inJSON := func(path string) []byte {
		quoted, _ := json.Marshal(path) // A string cannot fail.
		return quoted[1 : len(quoted)-1]
	}
	return bytes.ReplaceAll(body, inJSON(p.top), inJSON(p.recordedTop))
}

// RecordIn is like [Record], for an agent in a copy of source. The model may still name the original,
// as from a line in its instructions, so those paths are moved in the replies on their way to the agent.
func RecordIn(source *replica.Source, copied *replica.Copy, path string) (*Recording, error) {
	r, err := startRecording(path, fileHeader{
		Folders: []string{copied.Dir}, Trees: []string{copied.Top}, CopyOf: source.Spellings,
	})
	if err == nil {
		r.moves = new(movesTo(copied.Top, source.Spellings))
	}
	return r, err
}
