package agentlog

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Value is a line of a log, with its long strings cut short, or a part of one. It knows where
// its brackets, colons and commas are, so its parts are found with no further pass over the text. A
// reader of large logs gains from that; any other takes [Value.JSON].
//
// The zero Value is absent. A Value is of use only until the next line is read, unless it is cloned.
type Value struct {
	Raw   string
	line  *marked // nil unless it is an object or an array
	first int     // the mark of its opening bracket
}

// marked is a line and its marks.
type marked struct {
	text  string
	marks []mark
}

// mark is a bracket, a colon or a comma outside the strings of a line.
type mark struct {
	at       int32 // in the line
	closesIn int32 // for an opening bracket, how many marks later it closes
}

// JSON returns the value as gjson reads it.
func (v Value) JSON() gjson.Result { return gjson.Parse(v.Raw) }

// Text returns a string's text, and nothing for any other value.
func (v Value) Text() string {
	if len(v.Raw) > 1 && v.Raw[0] == '"' && strings.IndexByte(v.Raw, '\\') < 0 {
		return v.Raw[1 : len(v.Raw)-1]
	}
	return v.JSON().Str
}

// Clone returns a value that stays of use.
func (v Value) Clone() Value {
	if v.line != nil {
		v.line = &marked{v.line.text, slices.Clone(v.line.marks)}
	}
	return v
}

// Get returns a member of an object.
func (v Value) Get(key string) Value {
	for name, member := range v.Members {
		if name == key {
			return member
		}
	}
	return Value{}
}

// Members yields the keys and values of an object.
func (v Value) Members(yield func(string, Value) bool) {
	if v.line == nil || v.Raw[0] != '{' {
		return
	}
	for at, last := v.first, v.line.closing(v.first); at+1 < last; {
		key := v.line.between(at)
		var member Value
		if member, at = v.line.after(at + 1); len(key) > 1 && !yield(key[1:len(key)-1], member) {
			return
		}
	}
}

// Elements yields those of an array.
func (v Value) Elements(yield func(Value) bool) {
	if v.line == nil || v.Raw[0] != '[' {
		return
	}
	for at, last := v.first, v.line.closing(v.first); at < last; {
		var element Value
		if element, at = v.line.after(at); element.Raw != "" && !yield(element) {
			return
		}
	}
}

// closing returns the mark that closes a bracket, and any other mark itself.
func (l *marked) closing(at int) int { return at + int(l.marks[at].closesIn) }

// after returns the value that follows a mark, and the mark that follows that value.
func (l *marked) after(at int) (Value, int) {
	first, last := at+1, l.closing(at+1)
	if last == first {
		return Value{Raw: l.between(at)}, first
	}
	return Value{l.text[l.marks[first].at : l.marks[last].at+1], l, first}, last + 1
}

// between returns the text from a mark to the next.
func (l *marked) between(at int) string {
	return strings.TrimSpace(l.text[l.marks[at].at+1 : l.marks[at+1].at])
}
