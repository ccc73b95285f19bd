package tape

import (
	"github.com/gobwas/ws"

	"github.com/stagebar/stagebar/internal/wire/modelapi/framing"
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
	textMessage: ws.OpText, binaryMessage: ws.OpBinary,
	closeMessage: ws.OpClose, pingMessage: ws.OpPing, pongMessage: ws.OpPong,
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
	socket  framing.Socket
}

// feed takes the next bytes. After an error, the rest cannot be read.
func (f *frames) feed(p []byte) error {
	f.socket.Control = func(code ws.OpCode, payload []byte) { f.deliver(kindOf(code), payload) }
	for len(p) > 0 {
		message, rest, err := f.socket.Next(p, maxBody)
		switch {
		case err != nil:
			return err
		case message.Binary:
			f.deliver(binaryMessage, message.Data)
		case message.Size > 0:
			f.deliver(textMessage, message.Data)
		}
		p = rest
	}
	return nil
}
