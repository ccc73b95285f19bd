package jsonscan

// maxValue is the longest value that a Field keeps.
const maxValue = 128

// Field picks one short string out of the top level of an object that is
// written to it, and keeps nothing else.
type Field struct {
	Name string

	scanner Scanner
	text    [maxValue]byte
	length  int  // of the current top-level string
	isValue bool // a colon came before that string
	wanted  bool // the last key was Name
	done    bool
	value   string
}

// Value returns the field's text, or nothing if it has not passed.
func (f *Field) Value() string { return f.value }

// Done reports whether more bytes can change nothing.
func (f *Field) Done() bool { return f.done }

// Scan reads the next bytes of the object.
func (f *Field) Scan(p []byte) {
	s := &f.scanner
	for len(p) > 0 && !f.done {
		n := 1
		if s.inString {
			if n = s.skipString(p); s.Depth == 1 {
				f.keep(p[:n])
			}
		} else if _, f.done = s.Scan(p[:1]); s.Depth == 1 && (p[0] == ':' || p[0] == ',') {
			f.isValue = p[0] == ':'
		}
		p = p[n:]
	}
}

func (f *Field) keep(part []byte) {
	copy(f.text[min(f.length, maxValue):], part)
	if f.length += len(part); f.scanner.inString {
		return
	}
	var text []byte
	if f.length <= maxValue {
		text = f.text[:f.length-1] // without the closing quote
	}
	f.length = 0
	if !f.isValue {
		f.wanted = string(text) == f.Name
	} else if f.wanted {
		f.value, f.done = string(text), true
	}
}
