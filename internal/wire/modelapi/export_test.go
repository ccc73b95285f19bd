package modelapi

import (
	"testing"

	"github.com/tidwall/gjson"
)

// BreakChat makes the reader of chat replies panic, until the test ends.
func BreakChat(t *testing.T) {
	sound := chat
	t.Cleanup(func() { chat = sound })
	chat.reply = func(*Reader, gjson.Result) { panic("CANARY") }
}
