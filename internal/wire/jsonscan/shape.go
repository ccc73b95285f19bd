package jsonscan

import "bytes"

// Shape is a text with JSON in it, in which some strings and numbers vary, as in
// the events of a model's stream:
//
//	data: {"sequence_number":•,"delta":•}
//
// Texts of one shape have the same keys, and null or false in the same places.
// Checking that is a few comparisons, where reading them takes a step for each key.
type Shape struct {
	fixed [][]byte // one value varies between each two of these
}

// Learn takes the shape that text has in common with the beginning of next, and
// reports whether there is one. If there is none, it keeps the shape that it had.
func (s *Shape) Learn(text, next []byte) bool {
	var fixed [][]byte
	fixedFrom := 0
	for at := 0; at < len(text); {
		ours, theirs := max(valueLength(text[at:]), 1), valueLength(next)
		switch {
		case bytes.HasPrefix(next, text[at:at+ours]) && theirs <= ours:
			theirs = ours
		case theirs > 0 && beginsWithValue(text[at:]) && (text[at] == '"') == (next[0] == '"'):
			fixed, fixedFrom = append(fixed, text[fixedFrom:at]), at+ours
		default:
			return false
		}
		at, next = at+ours, next[theirs:]
	}
	s.fixed = nil
	for _, part := range append(fixed, text[fixedFrom:]) {
		s.fixed = append(s.fixed, bytes.Clone(part))
	}
	return true
}

// Match returns the length of the text of this shape that p begins with, or 0.
func (s *Shape) Match(p []byte) (length int) {
	for i, part := range s.fixed {
		if i > 0 {
			value := valueLength(p[length:])
			if value == 0 {
				return 0
			}
			length += value
		}
		if !bytes.HasPrefix(p[length:], part) {
			return 0
		}
		length += len(part)
	}
	return length
}

// beginsWithValue reports whether p begins with digits, or a string that is no key.
func beginsWithValue(p []byte) bool {
	n := valueLength(p)
	return n > 0 && !bytes.HasPrefix(bytes.TrimLeft(p[n:], " "), []byte(":"))
}

// valueLength returns the length of the digits, or of the whole string on one
// line, that p begins with, or else 0.
func valueLength(p []byte) (n int) {
	if len(p) == 0 || p[0] != '"' {
		for n < len(p) && '0' <= p[n] && p[n] <= '9' {
			n++
		}
		return n
	}
	for n = 1; n < len(p) && p[n] >= ' '; n++ {
		if p[n] == '"' {
			return n + 1
		}
		if p[n] == '\\' && n+1 < len(p) && p[n+1] >= ' ' {
			n++
		}
	}
	return 0
}
