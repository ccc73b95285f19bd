package jsonscan

import (
	"bytes"
	"iter"
	"math"
)

// The limits of an Index. A value takes 12 bytes.
const (
	MaxValues = 1 << 20
	MaxDepth  = 500
)

// Index holds the place of every key and value in one document, in the order of
// the text. It can be used again, which saves its memory.
type Index struct {
	data  []byte
	nodes []node
}

type node struct {
	start, end uint32 // in the text
	next       uint32 // the first node that is not inside this one
}

// Parse returns the object or array in data, which must not change while the
// value is in use. The value is absent if data is cut off, or past a limit.
func (x *Index) Parse(data []byte) Value {
	x.data, x.nodes = data, x.nodes[:0]
	if uint64(len(data)) > math.MaxUint32 {
		return Value{}
	}
	open := make([]int, 0, 32) // the nodes whose brackets are open
	for at := 0; at < len(data) && len(x.nodes) < MaxValues && len(open) <= MaxDepth; {
		start := at
		at++
		switch data[start] {
		case ' ', '\t', '\r', '\n', ',', ':':
			continue
		case '}', ']':
			if len(open) == 0 {
				return Value{}
			}
			closed := &x.nodes[open[len(open)-1]]
			closed.end, closed.next = uint32(at), uint32(len(x.nodes))
			open = open[:len(open)-1]
			if len(open) == 0 {
				return Value{x, 0}
			}
			continue
		case '{', '[':
			open = append(open, len(x.nodes))
		case '"':
			at = stringEnd(data, at)
		default:
			at = literalEnd(data, at)
		}
		if len(open) == 0 {
			return Value{}
		}
		x.nodes = append(x.nodes, node{uint32(start), uint32(at), uint32(len(x.nodes) + 1)})
	}
	return Value{}
}

// stringEnd returns the index after the closing quote of the string that at is in.
func stringEnd(data []byte, at int) int {
	for {
		n := bytes.IndexByte(data[at:], '"')
		if n < 0 {
			return len(data)
		}
		quote := at + n
		at = quote + 1
		slashes := 0
		for data[quote-1-slashes] == '\\' { // The opening quote stops this.
			slashes++
		}
		if slashes%2 == 0 {
			return at
		}
	}
}

// literalEnd returns the index after a number, true, false or null.
func literalEnd(data []byte, at int) int {
	for at < len(data) && data[at] > ' ' && data[at] != ',' && data[at] != '}' && data[at] != ']' {
		at++
	}
	return at
}

// Value is a value in an Index. The zero Value is absent, and so is all that is
// looked up in it.
type Value struct {
	index *Index
	at    uint32
}

// Raw returns the value as it is written.
func (v Value) Raw() []byte {
	if v.index == nil {
		return nil
	}
	n := v.index.nodes[v.at]
	return v.index.data[n.start:n.end]
}

func (v Value) first() byte {
	if v.index == nil {
		return 0
	}
	return v.index.data[v.index.nodes[v.at].start]
}

// Exists reports whether the value is there, and is not null.
func (v Value) Exists() bool { return v.index != nil && v.first() != 'n' }

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return v.first() == '{' }

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool { return v.first() == '[' }

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return v.first() == '"' }

// Text returns what is between a string's quotes, with its escapes as they are.
func (v Value) Text() []byte {
	if !v.IsString() {
		return nil
	}
	raw := v.Raw()
	return raw[1 : len(raw)-1]
}

// Is reports whether the value is the given string, which needs no escapes.
func (v Value) Is(text string) bool { return string(v.Text()) == text }

// Or returns v if it exists, and otherwise other.
func (v Value) Or(other Value) Value {
	if v.Exists() {
		return v
	}
	return other
}

// Get returns a member of an object. It is called some ten times for each item
// of a prompt, and so reads the nodes itself.
func (v Value) Get(key string) Value {
	if !v.IsObject() {
		return Value{}
	}
	nodes, data := v.index.nodes, v.index.data
	for at, end := v.at+1, nodes[v.at].next; at < end && nodes[at].next < end; at = nodes[nodes[at].next].next {
		name := data[nodes[at].start:nodes[at].end]
		if len(name) == len(key)+len(`""`) && name[0] == '"' && string(name[1:len(name)-1]) == key {
			return Value{v.index, nodes[at].next}
		}
	}
	return Value{}
}

// Members yields the keys and values of an object.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(key, value Value) bool) {
		if !v.IsObject() {
			return
		}
		nodes := v.index.nodes
		for key, end := v.at+1, nodes[v.at].next; key < end && nodes[key].next < end; {
			value := nodes[key].next
			if !yield(Value{v.index, key}, Value{v.index, value}) {
				return
			}
			key = nodes[value].next
		}
	}
}

// Each yields the elements of an array. Any other value that exists is yielded
// itself, since APIs often take one thing in place of a list.
func (v Value) Each() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.Exists() {
			return
		}
		nodes := v.index.nodes
		at, end := v.at, nodes[v.at].next
		if v.IsArray() {
			at++
		}
		for at < end && yield(Value{v.index, at}) {
			at = nodes[at].next
		}
	}
}
