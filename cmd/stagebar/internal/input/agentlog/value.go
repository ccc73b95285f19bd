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
	marks []mark // of an object or an array, from its opening bracket to its closing one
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
func (v Value) Clone() Value { return Value{v.Raw, slices.Clone(v.marks)} }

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
	if !strings.HasPrefix(v.Raw, "{") {
		return
	}
	for at := 0; at+2 < len(v.marks); {
		key := v.between(at)
		var member Value
		if member, at = v.after(at + 1); len(key) > 1 && !yield(key[1:len(key)-1], member) {
			return
		}
	}
}

// Elements yields those of an array.
func (v Value) Elements(yield func(Value) bool) {
	if !strings.HasPrefix(v.Raw, "[") {
		return
	}
	for at := 0; at+1 < len(v.marks); {
		var element Value
		if element, at = v.after(at); element.Raw != "" && !yield(element) {
			return
		}
	}
}

// after returns the value that follows a mark, and the mark that follows that value.
func (v Value) after(at int) (Value, int) {
	first := at + 1
	last := first + int(v.marks[first].closesIn)
	if last == first {
		return Value{Raw: v.between(at)}, first
	}
	return Value{v.Raw[v.offset(first) : v.offset(last)+1], v.marks[first : last+1]}, last + 1
}

// between returns the text from a mark to the next.
func (v Value) between(at int) string {
	return strings.TrimSpace(v.Raw[v.offset(at)+1 : v.offset(at+1)])
}

func (v Value) offset(at int) int32 { return v.marks[at].at - v.marks[0].at }
