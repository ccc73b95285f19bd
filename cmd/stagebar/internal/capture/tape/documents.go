package tape

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"

	"github.com/tidwall/gjson"
)

// documents yields each JSON object of a body, with its offset. The body may be one
// document, one a line, or server-sent events. The last may have been cut short,
// and its last value may then seem to reach past the end.
func documents(body []byte) iter.Seq2[int, gjson.Result] {
	// Spaces keep the offsets, and make an event of several lines one document.
	text := bytes.ReplaceAll(append([]byte("\n"), body...), []byte("\ndata:"), []byte("\n     "))[1:]
	return func(yield func(int, gjson.Result) bool) {
		for at := 0; ; {
			skipped := bytes.IndexByte(text[at:], '{')
			if skipped < 0 {
				return
			}
			at += skipped
			length := lengthOfJSON(text[at:])
			document := string(text[at : at+length])
			if at+length == len(text) {
				document += ` "` // gjson reads what was cut short, but for an open string.
			}
			if !yield(at, gjson.Parse(document)) {
				return
			}
			at += length
		}
	}
}

// lengthOfJSON returns how far text reads as one JSON value, which is at least 1.
func lengthOfJSON(text []byte) int {
	var value json.RawMessage
	err := json.NewDecoder(bytes.NewReader(text)).Decode(&value)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return max(int(syntax.Offset)-1, 1)
	}
	if err != nil {
		return len(text)
	}
	return len(value)
}
