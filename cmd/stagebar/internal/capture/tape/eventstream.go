package tape

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Bedrock streams binary events, whose lengths and checksums must follow an edit:
//
//	length | length of the headers | checksum | headers | payload | checksum
const (
	eventPrelude  = 12
	eventChecksum = 4
)

func isEventStream(header http.Header) bool {
	return strings.HasPrefix(header.Get("Content-Type"), "application/vnd.amazon.eventstream")
}

type binaryEvent struct {
	headers []byte
	// wrapper is the payload, if that has the model's own event in base64. text is that event, or else the payload.
	wrapper []byte
	text    chunk
}

type binaryEvents []binaryEvent

// splitEvents returns each whole event, at the time of the chunk that completed it, and what is left.
func splitEvents(chunks []chunk) (events binaryEvents, rest []chunk) {
	var left []byte
	for _, c := range chunks {
		for left = append(left, c.data()...); len(left) >= eventPrelude; {
			length, headers := int64(binary.BigEndian.Uint32(left)), int64(binary.BigEndian.Uint32(left[4:]))
			if length > int64(len(left)) || eventPrelude+headers+eventChecksum > length {
				break
			}
			e, text := binaryEvent{headers: left[eventPrelude:][:headers]}, left[eventPrelude+headers:length-eventChecksum]
			if inner, err := base64.StdEncoding.DecodeString(gjson.GetBytes(text, "bytes").Str); err == nil && len(inner) > 0 {
				e.wrapper, text = text, inner
			}
			e.text = newChunk(c.At, text)
			events, left = append(events, e), left[length:]
		}
	}
	if len(left) > 0 {
		rest = []chunk{newChunk(chunks[len(chunks)-1].At, left)}
	}
	return events, rest
}

// payloads ends each with a new line, so that no edit leaves one empty.
func (events binaryEvents) payloads() (chunks []chunk) {
	for _, e := range events {
		chunks = append(chunks, newChunk(e.text.At, append(e.text.data(), '\n')))
	}
	return chunks
}

func (events binaryEvents) rewritten(find finder) (chunks []chunk) {
	for i, text := range rewritten(events.payloads(), find) {
		e, payload := events[i], text.data()[:text.size()-1]
		if e.wrapper != nil {
			payload, _ = sjson.SetBytes(e.wrapper, "bytes", base64.StdEncoding.EncodeToString(payload)) // The path is valid.
		}
		chunks = append(chunks, newChunk(text.At, encodeEvent(e.headers, payload)))
	}
	return chunks
}

func encodeEvent(headers, payload []byte) []byte {
	withChecksum := func(data []byte) []byte { return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)) }
	event := binary.BigEndian.AppendUint32(nil, uint32(eventPrelude+len(headers)+len(payload)+eventChecksum))
	event = withChecksum(binary.BigEndian.AppendUint32(event, uint32(len(headers))))
	return withChecksum(append(append(event, headers...), payload...))
}
