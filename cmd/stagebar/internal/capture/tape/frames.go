package tape

import (
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"slices"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsflate"
)

// messageKind is what a WebSocket's message is, if it is not text.
type messageKind string

const (
	textMessage   messageKind = ""
	binaryMessage messageKind = "binary"
	closeMessage  messageKind = "close"
	pingMessage   messageKind = "ping"
	pongMessage   messageKind = "pong"
)

var opCodes = map[messageKind]ws.OpCode{
	textMessage: ws.OpText, binaryMessage: ws.OpBinary, closeMessage: ws.OpClose, pingMessage: ws.OpPing, pongMessage: ws.OpPong,
}

func kindOf(code ws.OpCode) messageKind {
	for kind, known := range opCodes {
		if known == code {
			return kind
		}
	}
	return binaryMessage
}

// frames turns the bytes of one direction of a WebSocket into its messages.
type frames struct {
	deliver func(kind messageKind, data []byte)

	pending []byte    // a frame that is not yet whole
	first   ws.Header // of the message under way
	message []byte
	window  []byte // the latest plain text, to which permessage-deflate may refer
}

// feed takes the next bytes. After an error, the rest cannot be read.
func (f *frames) feed(p []byte) error {
	f.pending = append(f.pending, p...)
	for {
		in := bytes.NewReader(f.pending)
		header, err := ws.ReadHeader(in)
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return nil
		case err != nil:
			return err
		case header.Length > int64(maxBody-len(f.message)):
			return errTooLarge
		case header.Length > int64(in.Len()):
			return nil
		}
		rest := f.pending[len(f.pending)-in.Len():]
		f.pending = rest[header.Length:]
		if err := f.frame(header, rest[:header.Length]); err != nil {
			return err
		}
	}
}

func (f *frames) frame(header ws.Header, payload []byte) (err error) {
	if header.Masked {
		ws.Cipher(payload, header.Mask, 0)
	}
	if header.OpCode.IsControl() { // It may come between the fragments of a message.
		f.deliver(kindOf(header.OpCode), payload)
		return nil
	}
	if header.OpCode != ws.OpContinuation {
		f.first = header
	}
	f.message = append(f.message, payload...)
	if !header.Fin {
		return nil
	}
	message := f.message
	f.message = nil
	if f.first.Rsv1() {
		if message, err = f.inflate(message); err != nil {
			return err
		}
	}
	f.deliver(kindOf(f.first.OpCode), message)
	return nil
}

// deflateTail is what RFC 7692 has the sender leave off, and then an empty last block.
var deflateTail = []byte{0, 0, 0xff, 0xff, 1, 0, 0, 0xff, 0xff}

func (f *frames) inflate(message []byte) ([]byte, error) {
	in := flate.NewReaderDict(bytes.NewReader(append(message, deflateTail...)), f.window)
	plain, err := io.ReadAll(io.LimitReader(in, maxBody+1))
	if len(plain) > maxBody {
		return nil, errTooLarge
	}
	f.window = append(f.window, plain...)
	f.window = slices.Clone(f.window[max(len(f.window)-wsflate.MaxLZ77WindowSize, 0):])
	return plain, err
}
