package modelapi

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/instrument/contain"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/wire/jsonscan"
	"github.com/stagebar/stagebar/internal/wire/modelapi/framing"
)

const (
	// MaxEvent is the largest event, or reply that is not streamed, that is read.
	MaxEvent = 16 << 20
	// maxGuess is that limit until a reply from an unknown path proves to be a model's.
	maxGuess = 256 << 10
	// maxUnknownEvents is how many events of no known format end the reading.
	maxUnknownEvents = 8
)

// Reader follows one reply. It is not safe for concurrent use, and it never panics.
type Reader struct {
	// Text, if set, collects the answer. Instrumentation leaves it nil.
	Text *strings.Builder

	facts         Facts
	expected      API       // by the path
	provider      *provider // by the content
	unknownEvents int
	skimmed       skimmed

	decoder  *framing.Decoder
	text     framing.Text
	binary   framing.Binary
	isBinary bool

	// What a format must remember from one event to the next.
	chat      chatState
	anthropic anthropicState
	thread    threadState
	bedrock   bedrockState
}

// Begin prepares for a reply with the given Content-Type and Content-Encoding.
// End must follow.
func (r *Reader) Begin(route Route, contentType, encoding string) {
	contentType = strings.ToLower(contentType)
	r.expected = route.API
	r.isBinary = strings.HasPrefix(contentType, "application/vnd.amazon.eventstream")
	r.text.Lines = strings.Contains(contentType, "ndjson")
	r.facts.Streamed = r.isBinary || r.text.Lines || strings.HasPrefix(contentType, "text/event-stream")
	if !framing.IsPlain(encoding) {
		r.decoder = framing.NewDecoder(encoding, MaxEvent, r.frame)
	}
}

// Feed reads the next bytes of the body, and does not keep p.
func (r *Reader) Feed(p []byte) {
	switch {
	case r.facts.Abandoned:
	case r.decoder == nil:
		r.frame(p)
	case r.decoder.Feed(p) != nil:
		r.abandon()
	}
}

// FeedEvent reads one whole event, which came as a message on a socket.
func (r *Reader) FeedEvent(event []byte) {
	defer contain.Panic(r.abandon)
	r.facts.Streamed, r.provider, r.facts.API = true, r.expected.provider(), r.expected
	r.event(event)
}

// Facts returns what the reply has shown so far.
func (r *Reader) Facts() *Facts { return &r.facts }

// End returns the facts of a reply from which no more will be read.
func (r *Reader) End() Facts {
	torn := r.flush()
	facts := r.facts
	facts.Cut = r.isModels() && !facts.Abandoned && (torn || facts.Streamed && facts.Events == 0 && r.unknownEvents == 0)
	if facts.Abandoned {
		facts.Figures, facts.Finish, facts.Tools = Figures{}, "", nil
	} else if facts.Streamed && !facts.Finished {
		// The reply broke off, so its last output counts are not the totals.
		facts.Usage.OutputTokens, facts.Usage.ReasoningTokens = maybe.Int{}, maybe.Int{}
	}
	return facts
}

// flush reads what is left, and reports whether the body stopped inside an event.
func (r *Reader) flush() (torn bool) {
	defer contain.Panic(r.abandon)
	if r.decoder != nil {
		r.decoder.Close()
		r.decoder = nil
	}
	event, torn, err := r.text.End()
	r.took(event, err)
	r.readSkimmed()
	return torn || r.binary.Torn()
}

// frame cuts plain bytes into events, and reports whether more are wanted.
func (r *Reader) frame(p []byte) bool {
	defer contain.Panic(r.abandon)
	for len(p) > 0 && !r.facts.Abandoned {
		if r.isBinary {
			p = r.nextFrame(p)
		} else {
			p = r.nextText(p)
		}
	}
	return !r.facts.Abandoned
}

func (r *Reader) nextFrame(p []byte) (rest []byte) {
	frame, rest, err := r.binary.Next(p, r.limit())
	r.took(r.unwrapBedrock(frame), err)
	return rest
}

func (r *Reader) nextText(p []byte) (rest []byte) {
	event, rest, err := r.text.Next(p, r.limit())
	r.took(event, err)
	return rest
}

// took handles what a framer returned.
func (r *Reader) took(event []byte, err error) {
	// An array is a stream only at a model's path: Gemini streams one, but other servers send theirs whole.
	r.facts.Streamed = r.facts.Streamed || r.text.SSE || r.text.Array && r.expected != ""
	if err != nil {
		r.abandon()
	} else if len(event) > 0 {
		r.event(event)
	}
}

func (r *Reader) abandon() {
	r.facts.Abandoned = true
	r.text, r.binary, r.skimmed = framing.Text{}, framing.Binary{}, skimmed{}
}

// isModels reports whether the path or the content says that a model is replying.
func (r *Reader) isModels() bool { return r.expected != "" || r.provider != nil }

func (r *Reader) limit() int {
	if r.isModels() {
		return MaxEvent
	}
	return maxGuess
}

// event takes one whole event. Of a run of routine ones only the last is read,
// for the running counts that some servers put in each.
func (r *Reader) event(data []byte) {
	if r.facts.HasToken && !r.facts.Finished && r.Text == nil && r.provider.skim.passOver(data, &r.skimmed) {
		if r.provider.passedOver != nil {
			r.provider.passedOver(r, data)
		}
		r.facts.Events++
		return
	}
	r.readSkimmed()
	if r.read(data) {
		r.facts.Events++
	}
}

func (r *Reader) readSkimmed() {
	if len(r.skimmed.event) > 0 {
		r.skimmed.isReread = true
		r.read(r.skimmed.event)
		r.skimmed.event, r.skimmed.isReread = r.skimmed.event[:0], false
	}
}

// read parses an event, and reports whether it is a part of the model's reply.
func (r *Reader) read(data []byte) bool {
	if string(data) == "[DONE]" {
		r.facts.Finished, r.facts.Trailing = true, false
		return false
	}
	text := string(data)
	// gjson takes a cut number for a number, and validates by recursion.
	if len(data) > jsonscan.MaxDepth && jsonscan.Depth(data) > jsonscan.MaxDepth || !gjson.Valid(text) {
		r.countUnknown()
		return false
	}
	event := gjson.Parse(text)
	if isPing(event) {
		return false
	}
	if r.provider == nil {
		r.recognize(event)
	}
	if r.isModels() && strings.Contains(text, `"error"`) {
		r.readError(event)
	}
	if r.provider == nil {
		r.countUnknown()
		return false
	}
	r.provider.reply(r, event)
	if r.isBinary {
		r.readInvocationMetrics(event)
	}
	return true
}

// maxPing is the size past which an event is not even checked for being a ping.
const maxPing = 128

func isPing(event gjson.Result) bool {
	if len(event.Raw) > maxPing {
		return false
	}
	kind := event.Get("type").Str
	return kind == "ping" || kind == "keepalive" || kind == "heartbeat"
}

// readError finds an error that came under status 200, which looks much the
// same in every format.
func (r *Reader) readError(event gjson.Result) {
	failure := event.Get("error")
	if failure.IsObject() || failure.Str != "" {
		r.fail(failure)
	} else if event.Get("type").Str == "error" {
		r.fail(event)
	}
}

// recognize goes by the content, since gateways have paths of their own. The
// path only says which format to try first.
func (r *Reader) recognize(event gjson.Result) {
	for _, expected := range []bool{true, false} {
		for _, p := range providers {
			if (p.api == r.expected) == expected && p.knows(event) {
				r.provider, r.facts.API = p, p.api
				return
			}
		}
	}
}

func (r *Reader) countUnknown() {
	r.unknownEvents++
	if r.provider == nil && r.unknownEvents >= maxUnknownEvents {
		r.abandon()
	}
}
