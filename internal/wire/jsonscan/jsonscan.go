package jsonscan

import "bytes"

// Scanner follows the brackets and strings of one object or array after another.
type Scanner struct {
	Depth    int // brackets open now
	MaxDepth int // the most that were ever open

	inString, escaped bool
}

// Scan reads p up to the end of the current document, and returns the number
// of bytes that it took. A document's first byte must be a bracket.
func (s *Scanner) Scan(p []byte) (n int, ended bool) {
	for n < len(p) {
		if s.inString {
			n += s.skipString(p[n:])
			continue
		}
		n++
		switch p[n-1] {
		case '"':
			s.inString = true
		case '{', '[':
			s.Depth++
			s.MaxDepth = max(s.MaxDepth, s.Depth)
		case '}', ']':
			if s.Depth--; s.Depth <= 0 {
				return n, true
			}
		}
	}
	return n, false
}

// skipString takes the bytes up to and including the next quote.
func (s *Scanner) skipString(p []byte) int {
	end := bytes.IndexByte(p, '"')
	quoted := end >= 0
	if !quoted {
		end = len(p)
	}
	slashes := 0
	for slashes < end && p[end-1-slashes] == '\\' {
		slashes++
	}
	if slashes == end && s.escaped {
		slashes++
	}
	s.escaped = slashes%2 == 1
	if !quoted {
		return end
	}
	s.inString, s.escaped = s.escaped, false
	return end + 1
}

// Depth returns how deeply the first document in data is nested.
func Depth(data []byte) int {
	var s Scanner
	s.Scan(data)
	return s.MaxDepth
}
