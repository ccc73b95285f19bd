package modelapi

import (
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/model/maybe"
)

// clockHeaders hold a server's own time in milliseconds, the nearest to the
// model first. On a stream they cover only the time to the headers.
var clockHeaders = []string{
	"Openai-Processing-Ms", "X-Amzn-Bedrock-Invocation-Latency", "X-Envoy-Upstream-Service-Time",
}

// FiguresIn returns what the headers of a reply say. The body's figures are better.
func FiguresIn(header http.Header) Figures {
	figures := Figures{Usage: bedrockHeaderUsage(header)}
	for _, name := range clockHeaders {
		figures.ServerTime = figures.ServerTime.Or(duration(headerNumber(header, name), time.Millisecond))
	}
	figures.ServerTime = figures.ServerTime.Or(serverTiming(header["Server-Timing"]))
	return figures
}

func headerNumber(header http.Header, canonicalName string) gjson.Result {
	if values := header[canonicalName]; len(values) > 0 {
		return gjson.Parse(values[0])
	}
	return gjson.Result{}
}

// serverTiming returns the longest time in lines such as "db;dur=53, total;dur=120".
// The others may lie inside it, so they cannot be added up.
func serverTiming(lines []string) (longest maybe.Int) {
	for _, line := range lines {
		for field := range strings.FieldsFuncSeq(line, func(c rune) bool { return c == ',' || c == ';' }) {
			name, value, _ := strings.Cut(field, "=")
			if strings.EqualFold(strings.TrimSpace(name), "dur") {
				longest = larger(longest, duration(gjson.Parse(strings.Trim(value, ` "`)), time.Millisecond))
			}
		}
	}
	return longest
}
