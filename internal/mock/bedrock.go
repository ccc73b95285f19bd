package mock

import (
	"encoding/base64"
	"strings"

	"github.com/aws/smithy-go/eventstream"
)

const awsEventStream = "application/vnd.amazon.eventstream"

const converseUsage = `"usage":{"inputTokens":$IN,"outputTokens":$OUT,"totalTokens":$TOTAL},` +
	`"metrics":{"latencyMs":$MILLIS}`

// converse has a line for each event: its type, a space and its payload.
var converse = script{
	contentType: awsEventStream,
	opening:     `messageStart {"role":"assistant"}` + "\n",
	token:       `contentBlockDelta {"contentBlockIndex":0,"delta":{"text":$WORD}}` + "\n",
	closing: `contentBlockStop {"contentBlockIndex":0}` + "\n" +
		`messageStop {"stopReason":"end_turn"}` + "\n" +
		`metadata {` + converseUsage + "}\n",
	whole: `{"output":{"message":{"role":"assistant","content":[{"text":$TEXT}]}},"stopReason":"end_turn",` +
		converseUsage + `}`,
	frame: func(lines string) string {
		var frames strings.Builder
		for line := range strings.Lines(lines) {
			eventType, payload, _ := strings.Cut(strings.TrimSpace(line), " ")
			frames.WriteString(AWSEvent(eventType, payload))
		}
		return frames.String()
	},
}

// invoke answers as one of Anthropic's models does on Bedrock.
var invoke = script{
	contentType: awsEventStream,
	opening:     anthropic.opening, token: anthropic.token, closing: anthropic.closing, whole: anthropic.whole,
	frame: func(events string) string {
		var frames strings.Builder
		for line := range strings.Lines(events) {
			if event, isData := strings.CutPrefix(strings.TrimSpace(line), "data: "); isData {
				frames.WriteString(AWSChunk(event))
			}
		}
		return frames.String()
	},
}

// AWSEvent returns one frame of an AWS event stream.
func AWSEvent(eventType, payload string) string {
	var frame strings.Builder
	_ = eventstream.NewEncoder().Encode(&frame, eventstream.Message{ // A Builder cannot fail.
		Headers: eventstream.Headers{
			{Name: ":event-type", Value: eventstream.StringValue(eventType)},
			{Name: ":content-type", Value: eventstream.StringValue("application/json")},
			{Name: ":message-type", Value: eventstream.StringValue("event")},
		},
		Payload: []byte(payload),
	})
	return frame.String()
}

// AWSChunk returns the frame in which Bedrock's Invoke passes on a model's own event.
func AWSChunk(event string) string {
	return AWSEvent("chunk", `{"bytes":"`+base64.StdEncoding.EncodeToString([]byte(event))+`"}`)
}
