package framing

import (
	"bytes"
	"compress/flate"
	"errors"
	"io"

	"github.com/gobwas/ws"
)

// windowSize is how far back a compressed message can refer, into earlier ones.
const windowSize = 32 << 10

// deflateTail is what permessage-deflate cuts from each message (RFC 7692), and
// then an empty last block, so that the reader comes to a clean end.
const deflateTail = "\x00\x00\xff\xff" + "\x01\x00\x00\xff\xff"

// maxIdleBuffer is the most that a Socket holds on to between messages.
const maxIdleBuffer = 64 << 10

// Socket puts the messages of one direction of a WebSocket together. It joins
// fragments, takes off the mask and undoes permessage-deflate.
type Socket struct {
	// Control, if set, is given each ping, pong and close, which may come inside a message.
	Control func(code ws.OpCode, payload []byte)

	head      []byte // the part of a frame's header seen so far
	frame     ws.Header
	inFrame   bool
	taken     int64 // of the frame's payload
	inMessage bool
	deflated  bool
	binary    bool
	control   []byte
	message   []byte
	size      int64 // of the message's frames

	inflater io.ReadCloser
	plain    bytes.Buffer
	window   []byte
}

// Message is a whole text or binary message.
type Message struct {
	Data   []byte
	Size   int64 // on the wire
	Binary bool
}

// InMessage reports whether a message has begun and has not ended.
func (s *Socket) InMessage() bool { return s.inMessage }

// Next reads p up to the end of a message of at most limit bytes. The message is
// empty if p ended first, and is valid until the next call.
func (s *Socket) Next(p []byte, limit int) (message Message, rest []byte, err error) {
	for len(p) > 0 {
		if !s.inFrame {
			p, err = s.readHeader(p, limit)
			if err != nil || !s.inFrame {
				return Message{}, nil, err
			}
		}
		n := min(int64(len(p)), s.frame.Length-s.taken)
		isData := s.frame.OpCode.IsData() // A ping can come between two fragments.
		if isData {
			s.message = s.unmask(s.message, p[:n])
		} else if s.frame.Length <= ws.MaxControlFramePayloadSize {
			s.control = s.unmask(s.control[:s.taken], p[:n])
		}
		p, s.taken = p[n:], s.taken+n
		s.inFrame = s.taken < s.frame.Length
		if !isData && !s.inFrame && s.Control != nil {
			s.Control(s.frame.OpCode, s.control)
		}
		if isData && s.frame.Fin && !s.inFrame {
			message, err = s.finish(limit)
			return message, p, err
		}
	}
	return Message{}, nil, nil
}

// unmask appends the next part of the frame's payload.
func (s *Socket) unmask(to, part []byte) []byte {
	to = append(to, part...)
	if s.frame.Masked {
		ws.Cipher(to[len(to)-len(part):], s.frame.Mask, int(s.taken))
	}
	return to
}

func (s *Socket) readHeader(p []byte, limit int) (rest []byte, err error) {
	before := len(s.head)
	s.head = append(s.head, p[:min(len(p), ws.MaxHeaderSize-before)]...)
	source := bytes.NewReader(s.head)
	s.frame, err = ws.ReadHeader(source)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, nil
	}
	if err != nil || s.frame.Rsv2() || s.frame.Rsv3() { // Those bits belong to extensions that we do not know.
		return nil, ErrUnknown
	}
	size := len(s.head) - source.Len()
	s.head, s.inFrame, s.taken = s.head[:0], true, 0
	if s.frame.OpCode.IsData() {
		if !s.inMessage {
			s.inMessage, s.deflated, s.size = true, s.frame.Rsv1(), 0
			s.binary = s.frame.OpCode == ws.OpBinary
		}
		if s.frame.Length > int64(limit-len(s.message)) {
			return nil, ErrTooLarge
		}
		s.size += int64(size) + s.frame.Length
	}
	return p[size-before:], nil
}

func (s *Socket) finish(limit int) (message Message, err error) {
	message = Message{s.message, s.size, s.binary}
	if s.deflated {
		message.Data, err = s.inflate(append(s.message, deflateTail...), limit)
	}
	s.inMessage, s.message = false, s.message[:0]
	if len(message.Data) > maxIdleBuffer {
		s.message, s.plain = nil, bytes.Buffer{}
	}
	return message, err
}

// inflate always offers the earlier messages. A sender that agreed to do without
// them does not refer to them, so the handshake need not be read.
func (s *Socket) inflate(packed []byte, limit int) ([]byte, error) {
	if s.inflater == nil {
		s.inflater = flate.NewReader(nil)
	}
	if err := s.inflater.(flate.Resetter).Reset(bytes.NewReader(packed), s.window); err != nil {
		return nil, err
	}
	s.plain.Reset()
	if _, err := s.plain.ReadFrom(io.LimitReader(s.inflater, int64(limit)+1)); err != nil {
		return nil, ErrUnknown
	}
	if s.plain.Len() > limit {
		return nil, ErrTooLarge
	}
	s.window = lastWindow(append(s.window, lastWindow(s.plain.Bytes())...))
	return s.plain.Bytes(), nil
}

func lastWindow(p []byte) []byte { return p[max(len(p)-windowSize, 0):] }
