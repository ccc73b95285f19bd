package tape

import (
	"net/http"
	"time"
	"unicode/utf8"
)

// maxBody is the most that a request or a reply may hold, once decompressed.
const maxBody = 64 << 20

// reply is the answer to one HTTP request, or to one message on a WebSocket. Its times
// count from the start of the request.
type reply struct {
	// Number is its rank among the requests. Replies are written as they end, which may
	// be in another order. On a socket more may follow, under the same number.
	Number int `json:"number"`
	// Fingerprint is that of its request. Stored tapes fix its key.
	Fingerprint fingerprint   `json:"cue"`
	Status      int           `json:"status,omitempty"`
	Header      http.Header   `json:"header,omitempty"`
	HeaderAt    time.Duration `json:"header_ns,omitempty"`
	Chunks      []chunk       `json:"chunks,omitempty"`
	Trailer     http.Header   `json:"trailer,omitempty"`
	Ending      ending        `json:"ending,omitempty"`
	EndAt       time.Duration `json:"end_ns"`
	// Results are the new ones in its request, and Uses the ids that it took from any. Format 1 has neither.
	Results []result `json:"results,omitempty"`
	Uses    []usedID `json:"uses,omitempty"`
}

// ending says how a reply ended, if not in the usual way.
type ending string

const (
	whole       ending = ""
	unreachable ending = "unreachable" // there was no connection
	broken      ending = "broken"      // the server hung up
	abandoned   ending = "abandoned"   // the agent hung up, as SDKs do once they have the last event
)

// chunk is what one read of a body gave, or one message on a socket. It is stored as
// text where it can be, so that a person can see what a tape holds.
type chunk struct {
	At    time.Duration `json:"ns"`
	Text  string        `json:"text,omitempty"`
	Bytes []byte        `json:"base64,omitempty"`
	// Kind is that of a socket's message.
	Kind messageKind `json:"kind,omitempty"`
}

func newChunk(at time.Duration, data []byte) chunk {
	if utf8.Valid(data) {
		return chunk{At: at, Text: string(data)}
	}
	return chunk{At: at, Bytes: append([]byte(nil), data...)}
}

func (c chunk) size() int { return len(c.Text) + len(c.Bytes) }

func (c chunk) data() []byte { return append([]byte(c.Text), c.Bytes...) }

func joined(chunks []chunk) (body []byte) {
	for _, c := range chunks {
		body = append(append(body, c.Text...), c.Bytes...)
	}
	return body
}

// onSocket reports whether its chunks are messages, each whole in itself.
func (r *reply) onSocket() bool {
	return r.Fingerprint.Method == socketMessage || r.Status == http.StatusSwitchingProtocols
}
