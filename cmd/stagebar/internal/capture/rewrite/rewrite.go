// Package rewrite finds a folder's path in a command or in JSON, however it is spelt there, and
// puts another in its place. Text goes in, and edits or the new text come out.
package rewrite

import "strings"

// Edit replaces the bytes of a text from Start to End.
type Edit struct {
	Start, End int
	With       string
}

// Text applies the edits that find returns, which must be in order and must not overlap.
func Text(text string, find func(string) []Edit) string {
	var edited strings.Builder
	done := 0
	for _, e := range find(text) {
		edited.WriteString(text[done:e.Start])
		edited.WriteString(e.With)
		done = e.End
	}
	return edited.String() + text[done:]
}
