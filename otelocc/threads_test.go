package otelocc_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/stagebar/stagebar/internal/testkit"
)

func inAnthropicsFormat(t *testing.T, test func(*testing.T, *scripted)) {
	f := formats[slices.IndexFunc(formats, func(f format) bool { return strings.HasSuffix(f.path, "/v1/messages") })]
	f.contentType = "text/event-stream"
	synctest.Test(t, func(t *testing.T) { test(t, newScripted(t, f)) })
}

// streamed returns a reply of 700 bytes of text, and of a tool whose arguments come in pieces, if it names one.
func streamed(id, tool, arguments string) string {
	events := []string{
		`{"type":"message_start","message":{"id":"` + id + `","type":"message","usage":{"input_tokens":9}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
	}
	for range 100 {
		events = append(events, `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"CANARY "}}`)
	}
	events = append(events, `{"type":"content_block_stop","index":0}`)
	if tool != "" {
		events = append(events, fmt.Sprintf(`{"type":"content_block_start","index":1,`+
			`"content_block":{"type":"tool_use","id":"tool-%s","name":%q,"input":{}}}`, id, tool))
		for piece := range slices.Chunk([]byte(arguments), 5) {
			quoted, _ := json.Marshal(string(piece))
			events = append(events, `{"type":"content_block_delta","index":1,`+
				`"delta":{"type":"input_json_delta","partial_json":`+string(quoted)+`}   }`)
		}
		events = append(events, `{"type":"content_block_stop","index":1}`)
	}
	return "data: " + strings.Join(append(events, `{"type":"message_stop"}`), "\n\ndata: ") + "\n\n"
}

func opening(prompt string) string {
	return fmt.Sprintf(`{"model":"m","thread":{"type":"create"},"system":%q,"tools":[{"name":"Bash"}],`+
		`"messages":[{"role":"user","content":%q}]}`, strings.Repeat("rules ", 500), prompt)
}

func continuing(id string) string {
	return fmt.Sprintf(`{"model":"m","thread":{"type":"continue","previous_message_id":%q},`+
		`"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"tool-%[1]s","content":"ok"}]}]}`, id)
}

func TestAThreadIsWeighedWholeAndItsCommandsAreNamed(t *testing.T) {
	inAnthropicsFormat(t, func(t *testing.T, s *scripted) {
		s.exchange(t.Context(), opening("fix it"), streamed("a", "Bash", `{"command":"go test \"CANARY\\\\\""}`))
		time.Sleep(time.Second)
		s.exchange(t.Context(), continuing("a"), streamed("b", "", ""))
		testkit.Equal(t, s.tools(), []string{"Bash 1s"})
		calls := s.calls()
		calls.Where("kind", "tool").Only(t).Want(t, "process", "go test")
		models := calls.Where("kind", "model")
		if grown := models[1].Number(t, "prompt_bytes") - models[0].Number(t, "prompt_bytes"); grown < 800 || grown > 950 {
			t.Errorf("the prompt grew by %v bytes, with 700 of text, a tool's call and its result", grown)
		}
	})
}

func TestASubAgentIsTiedToTheToolThatHadItsTask(t *testing.T) {
	inAnthropicsFormat(t, func(t *testing.T, s *scripted) {
		task := func(user string) string { return "Look into this, and report in a few words:\nthe order of " + user }
		arguments := func(user string) string { return fmt.Sprintf(`{"kind":"researcher","prompt":%q}`, task(user)) }
		step := func(request, reply string) {
			s.exchange(t.Context(), request, reply)
			time.Sleep(ms)
		}
		step(opening("I am Ann"), streamed("ann", "Task", arguments("Ann")))
		step(opening("I am Bob"), streamed("bob", "Task", arguments("Bob")))
		step(opening("You are a helper.\n"+task("Bob")), streamed("b", "", ""))
		step(opening("I am another user"), streamed("c", "", ""))
		step(opening("You are a helper.\n"+task("Ann")), streamed("a", "", ""))
		step(continuing("ann"), streamed("x", "", ""))
		step(continuing("bob"), streamed("y", "", ""))

		var calls, started []string
		for _, span := range s.spans.Ended() {
			attrs := attribute.NewSet(span.Attributes()...)
			if ids, has := attrs.Value("stagebar.call.started"); has {
				started = append(started, ids.AsStringSlice()...)
			} else if span.Name() == "wire" {
				calls = append(calls, span.SpanContext().SpanID().String())
			}
		}
		testkit.Equal(t, started, []string{calls[4], calls[2]})
	})
}
