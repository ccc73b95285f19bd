package agentlog

import (
	"slices"

	"github.com/tidwall/gjson"
)

// Value is a line of a log, with its long strings cut short, or a part of one. It knows where
// its brackets, colons and commas are, so its parts are found with no further pass over the text. A
// reader of large logs gains from that; any other takes [Value.JSON].
//
// The zero Value is absent. A Value is of use only until the next line is read, unless it is cloned.
type Value struct {
	line       *marked
	start, end int32 // in the line
	first      int32 // the mark of its opening bracket, if it has one
}

// marked is a line and its marks.
type marked struct {
	text  []byte
	marks []mark
}

// mark is a bracket, a colon or a comma outside the strings of a line.
type mark struct {
	at       int32 // in the line
	closesIn int32 // for an opening bracket, how many marks later it closes
}

// Exists reports whether the value is there.
func (v Value) Exists() bool { return v.end > v.start }

// Raw returns the value as it is written.
func (v Value) Raw() []byte {
	if !v.Exists() {
		return nil
	}
	return v.line.text[v.start:v.end]
}

func (v Value) opensWith(c byte) bool { return v.Exists() && v.line.text[v.start] == c }

// JSON returns a copy of the value, as gjson reads it.
func (v Value) JSON() gjson.Result { return gjson.ParseBytes(v.Raw()) }

// Text returns a copy of a string's text, and nothing for any other value.
func (v Value) Text() string {
	if !v.opensWith('"') {
		return ""
	}
	return v.JSON().Str
}

// Written returns what is between a string's quotes, with its escapes as they are.
func (v Value) Written() []byte {
	if raw := v.Raw(); len(raw) > 1 && raw[0] == '"' {
		return raw[1 : len(raw)-1]
	}
	return nil
}

// Is reports whether the value is the given string, which needs no escapes.
func (v Value) Is(text string) bool { return string(v.Written()) == text }

// IsTrue reports whether the value is true.
func (v Value) IsTrue() bool { return string(v.Raw()) == "true" }

// Clone returns a value that stays of use.
func (v Value) Clone() Value {
	if v.line != nil {
		v.line = &marked{slices.Clone(v.line.text), slices.Clone(v.line.marks)}
	}
	return v
}

// Get returns a member of an object.
func (v Value) Get(key string) Value {
	for name, member := range v.Members {
		if name.Is(key) {
			return member
		}
	}
	return Value{}
}

// Members yields the keys and values of an object.
func (v Value) Members(yield func(key, value Value) bool) {
	if !v.opensWith('{') {
		return
	}
	for at, last := v.first, v.line.closing(v.first); at+1 < last; {
		key := v.line.between(at)
		var member Value
		if member, at = v.line.after(at + 1); !yield(key, member) {
			return
		}
	}
}

// Elements yields those of an array.
func (v Value) Elements(yield func(Value) bool) {
	if !v.opensWith('[') {
		return
	}
	for at, last := v.first, v.line.closing(v.first); at < last; {
		var element Value
		if element, at = v.line.after(at); element.Exists() && !yield(element) {
			return
		}
	}
}

// closing returns the mark that closes a bracket, and any other mark itself.
func (l *marked) closing(at int32) int32 { return at + l.marks[at].closesIn }

// after returns the value that follows a mark, and the mark that follows that value.
func (l *marked) after(at int32) (Value, int32) {
	first, last := at+1, l.closing(at+1)
	if last == first {
		return l.between(at), first
	}
	return Value{l, l.marks[first].at, l.marks[last].at + 1, first}, last + 1
}

// between returns what lies from a mark to the next, without the space around it.
func (l *marked) between(at int32) Value {
	start, end := l.marks[at].at+1, l.marks[at+1].at
	for start < end && l.text[start] <= ' ' {
		start++
	}
	for start < end && l.text[end-1] <= ' ' {
		end--
	}
	return Value{line: l, start: start, end: end}
}
