package framing

import (
	"bytes"
	"encoding/binary"
)

// A frame of AWS's event stream has its own length, that of its headers and a
// checksum; then the headers, the payload and another checksum. The checksums
// are left to the agent's SDK.
const (
	preludeSize  = 12
	checksumSize = 4
)

// Binary cuts an application/vnd.amazon.eventstream body into frames. The decoder of smithy-go
// pulls from a reader, where we are handed bytes as they pass, and it makes 38 allocations a
// frame. That would add milliseconds to a call.
type Binary struct {
	partial []byte
}

// Frame is one message of an event stream.
type Frame struct {
	Headers, Payload []byte
}

// Next reads p up to the end of a frame of at most limit bytes. The frame is
// empty if p ended first, and is valid until the next call.
func (f *Binary) Next(p []byte, limit int) (frame Frame, rest []byte, err error) {
	whole := p
	if len(f.partial) > 0 || len(p) < frameSize(p) {
		for len(p) > 0 && len(f.partial) < frameSize(f.partial) && frameSize(f.partial) <= limit {
			n := min(len(p), frameSize(f.partial)-len(f.partial))
			f.partial, p = append(f.partial, p[:n]...), p[n:]
		}
		whole = f.partial
	} else {
		p = p[frameSize(p):]
	}
	size := frameSize(whole)
	if size > limit {
		return Frame{}, nil, ErrTooLarge
	}
	if len(whole) < size {
		return Frame{}, nil, nil
	}
	f.partial = f.partial[:0]
	headers := int64(binary.BigEndian.Uint32(whole[4:]))
	if preludeSize+headers+checksumSize > int64(size) {
		return Frame{}, nil, ErrUnknown
	}
	body := whole[preludeSize : size-checksumSize]
	return Frame{body[:headers], body[headers:]}, p, nil
}

// frameSize returns the size of the frame that p begins, as far as p tells it.
func frameSize(p []byte) int {
	if len(p) < preludeSize {
		return preludeSize
	}
	return int(min(max(binary.BigEndian.Uint32(p), preludeSize), 1<<30))
}

// Torn reports whether the body has stopped inside a frame.
func (f *Binary) Torn() bool { return len(f.partial) > 0 }

// Header returns the value of a header, such as ":event-type". It looks no
// further than the first one that is not a string, of which Bedrock sends none.
func (f Frame) Header(name string) []byte {
	const stringType = 7
	for rest := f.Headers; len(rest) > 0; {
		// The name's length, the name, the type, the value's length and the value.
		typeAt := 1 + int(rest[0])
		valueAt := typeAt + 3
		if len(rest) < valueAt || rest[typeAt] != stringType {
			break
		}
		end := min(valueAt+int(binary.BigEndian.Uint16(rest[typeAt+1:])), len(rest))
		if bytes.Equal(rest[1:typeAt], []byte(name)) {
			return rest[valueAt:end]
		}
		rest = rest[end:]
	}
	return nil
}
