package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

// The third experiment measures a coding agent from outside. It has no telemetry and
// two faults: its tests are slow, and it writes their result at the top of its system
// prompt, so that the model's cache is of no use after each run of them.

// BaseURLVariable is where the pretend agent looks for its model.
const BaseURLVariable = "OPENAI_BASE_URL"

const (
	testsTool = "run_tests"
	testsTake = 700 * time.Millisecond

	// The pretend model's speed, and how it counts.
	leastReply    = 60 * time.Millisecond
	perNewToken   = 40 * time.Microsecond
	bytesPerToken = 4
)

// script is the tool that the pretend model asks for in each reply but the last.
var script = []string{"read_file", testsTool, "edit_file", testsTool}

// The parts of OpenAI's chat format that the pretend agent and its model use.
type (
	chatRequest struct {
		Model    string        `json:"model"`
		Messages []chatMessage `json:"messages"`
	}
	chatMessage struct {
		Role       string     `json:"role"`
		Content    string     `json:"content"`
		ToolCalls  []toolCall `json:"tool_calls,omitempty"`
		ToolCallID string     `json:"tool_call_id,omitempty"`
	}
	toolCall struct {
		ID       string `json:"id"`
		Function struct {
			Name string `json:"name"`
		} `json:"function"`
	}
	chatChoice struct {
		Message      chatMessage `json:"message"`
		FinishReason string      `json:"finish_reason"`
	}
	chatReply struct {
		Choices [1]chatChoice `json:"choices"`
		Usage   struct {
			Prompt     int `json:"prompt_tokens"`
			Completion int `json:"completion_tokens"`
			Details    struct {
				Cached int `json:"cached_tokens"`
			} `json:"prompt_tokens_details"`
		} `json:"usage"`
	}
)

// PretendAgent does one task with the model at baseURL.
func PretendAgent(ctx context.Context, baseURL string) error {
	rules := strings.Repeat("Keep each change small, and say why it is made. ", 500)
	request := chatRequest{"pretend", []chatMessage{{Role: "system"}, {Role: "user", Content: "Fix the test."}}}
	testRuns := 0
	for {
		request.Messages[0].Content = fmt.Sprintf("The tests have run %d times.\n%s", testRuns, rules)
		var reply chatReply
		if err := post(ctx, baseURL+"/chat/completions", request, &reply); err != nil {
			return err
		}
		message := reply.Choices[0].Message
		if len(message.ToolCalls) == 0 {
			return nil
		}
		call := message.ToolCalls[0]
		if call.Function.Name == testsTool {
			time.Sleep(testTime())
			testRuns++
		}
		request.Messages = append(request.Messages, message, chatMessage{Role: "tool", Content: "done", ToolCallID: call.ID})
	}
}

func post(ctx context.Context, url string, request chatRequest, reply *chatReply) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	return json.NewDecoder(res.Body).Decode(reply)
}

// PretendModel follows the script. As a real server does, it keeps the last prompt,
// and takes time only for what follows the part that the next has in common with it.
type PretendModel struct {
	mu   sync.Mutex
	last []byte
}

func (m *PretendModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	prompt, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	var reply chatReply
	reply.Usage.Prompt, reply.Usage.Completion = len(prompt)/bytesPerToken, 20
	reply.Usage.Details.Cached = m.remember(prompt) / bytesPerToken
	reply.Choices[0] = chatChoice{chatMessage{Role: "assistant", Content: "Fixed."}, "stop"}
	if step := bytes.Count(prompt, []byte(`"tool_call_id"`)); step < len(script) {
		call := toolCall{ID: fmt.Sprint("call_", step)}
		call.Function.Name = script[step]
		reply.Choices[0] = chatChoice{chatMessage{Role: "assistant", ToolCalls: []toolCall{call}}, "tool_calls"}
	}
	time.Sleep(leastReply + time.Duration(reply.Usage.Prompt-reply.Usage.Details.Cached)*perNewToken)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply) // An agent that has gone needs no reply.
}

// remember returns how many bytes at the start of prompt are those of the last one.
func (m *PretendModel) remember(prompt []byte) (common int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for common < min(len(prompt), len(m.last)) && prompt[common] == m.last[common] {
		common++
	}
	m.last = prompt
	return common
}
