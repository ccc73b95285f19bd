package sdks

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/stagebar/stagebar/internal/mock"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelocc"
)

const (
	key    = "CANARY-key"
	prompt = "CANARY-prompt"
	model  = "test-model"
)

// A call goes through one SDK, and returns the SDK's own token counts.
type call func(ctx context.Context, url string, client *http.Client) (input, output int64, err error)

func openAI(url string, client *http.Client) *openai.Client {
	return new(openai.NewClient(option.WithBaseURL(url+"/v1"), option.WithAPIKey(key), option.WithHTTPClient(client)))
}

func claude(url string, client *http.Client) *anthropic.Client {
	return new(anthropic.NewClient(
		anthropicoption.WithBaseURL(url), anthropicoption.WithAPIKey(key), anthropicoption.WithHTTPClient(client)))
}

func gemini(ctx context.Context, url string, client *http.Client) (*genai.Client, error) {
	return genai.NewClient(ctx, &genai.ClientConfig{
		APIKey: key, Backend: genai.BackendGeminiAPI, HTTPClient: client, HTTPOptions: genai.HTTPOptions{BaseURL: url},
	})
}

var (
	chatParams = openai.ChatCompletionNewParams{
		Model: model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)},
	}
	responseParams = responses.ResponseNewParams{
		Model: model, Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(prompt)},
	}
	messageParams = anthropic.MessageNewParams{
		Model: model, MaxTokens: 100,
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(prompt))},
	}
)

var calls = map[string]call{
	"openai chat": func(ctx context.Context, url string, client *http.Client) (int64, int64, error) {
		reply, err := openAI(url, client).Chat.Completions.New(ctx, chatParams)
		if err != nil {
			return 0, 0, err
		}
		return reply.Usage.PromptTokens, reply.Usage.CompletionTokens, nil
	},
	"openai chat stream": func(ctx context.Context, url string, client *http.Client) (int64, int64, error) {
		params := chatParams
		params.StreamOptions.IncludeUsage = openai.Bool(true)
		stream := openAI(url, client).Chat.Completions.NewStreaming(ctx, params)
		defer stream.Close()
		var all openai.ChatCompletionAccumulator
		for stream.Next() {
			all.AddChunk(stream.Current())
		}
		return all.Usage.PromptTokens, all.Usage.CompletionTokens, stream.Err()
	},
	"openai responses": func(ctx context.Context, url string, client *http.Client) (int64, int64, error) {
		reply, err := openAI(url, client).Responses.New(ctx, responseParams)
		if err != nil {
			return 0, 0, err
		}
		return reply.Usage.InputTokens, reply.Usage.OutputTokens, nil
	},
	"openai responses stream": func(ctx context.Context, url string, client *http.Client) (int64, int64, error) {
		stream := openAI(url, client).Responses.NewStreaming(ctx, responseParams)
		defer stream.Close()
		var usage responses.ResponseUsage
		for stream.Next() {
			usage = stream.Current().Response.Usage
		}
		return usage.InputTokens, usage.OutputTokens, stream.Err()
	},
	"anthropic": func(ctx context.Context, url string, client *http.Client) (int64, int64, error) {
		reply, err := claude(url, client).Messages.New(ctx, messageParams)
		if err != nil {
			return 0, 0, err
		}
		return reply.Usage.InputTokens, reply.Usage.OutputTokens, nil
	},
	"anthropic stream": func(ctx context.Context, url string, client *http.Client) (int64, int64, error) {
		stream := claude(url, client).Messages.NewStreaming(ctx, messageParams) // It is never closed.
		var all anthropic.Message
		for stream.Next() {
			if err := all.Accumulate(stream.Current()); err != nil {
				return 0, 0, err
			}
		}
		return all.Usage.InputTokens, all.Usage.OutputTokens, stream.Err()
	},
	"gemini": func(ctx context.Context, url string, client *http.Client) (int64, int64, error) {
		sdk, err := gemini(ctx, url, client)
		if err != nil {
			return 0, 0, err
		}
		reply, err := sdk.Models.GenerateContent(ctx, model, genai.Text(prompt), nil)
		if err != nil {
			return 0, 0, err
		}
		return int64(reply.UsageMetadata.PromptTokenCount), int64(reply.UsageMetadata.CandidatesTokenCount), nil
	},
	"gemini stream": func(ctx context.Context, url string, client *http.Client) (input, output int64, err error) {
		sdk, err := gemini(ctx, url, client)
		if err != nil {
			return 0, 0, err
		}
		for reply, err := range sdk.Models.GenerateContentStream(ctx, model, genai.Text(prompt), nil) {
			if err != nil {
				return 0, 0, err
			}
			if usage := reply.UsageMetadata; usage != nil {
				input, output = int64(usage.PromptTokenCount), int64(usage.CandidatesTokenCount)
			}
		}
		return input, output, nil
	},
}

func measure(t *testing.T, handler http.Handler, call call) (run testkit.Folder, input, output int64) {
	server := httptest.NewServer(handler)
	defer server.Close()
	agent := testkit.NewAgent(t)
	client := &http.Client{Transport: otelocc.NewTransport(nil, otelocc.WithTracerProvider(agent.Traces))}
	input, output, err := call(t.Context(), server.URL, client)
	testkit.Must(t, err)
	return agent.Finish(), input, output
}

func TestTokensEqualTheSDKs(t *testing.T) { checkTokens(t, calls) }

func checkTokens(t *testing.T, calls map[string]call) {
	for name, call := range calls {
		t.Run(name, func(t *testing.T) {
			run, input, output := measure(t, mock.New(mock.Config{Tokens: 7, FirstToken: 5 * time.Millisecond}), call)
			if input == 0 || output != 7 {
				t.Fatalf("the SDK counted %d and %d tokens", input, output)
			}
			streamed := strings.HasSuffix(name, "stream")
			row := run.Table("calls.csv").Only(t)
			row.Want(t, "kind", "model", "status", "ok", "model", model, "streamed", fmt.Sprint(streamed),
				"input_tokens", fmt.Sprint(input), "output_tokens", fmt.Sprint(output))
			if first := row["first_token_ms"]; (first != "") != streamed {
				t.Errorf("first_token_ms is %q, and streamed is %v", first, streamed)
			}
			if row["prompt_bytes"] == "" {
				t.Errorf("no prompt_bytes in %v", row)
			}
			testkit.Lacks(t, run.Text("trace.jsonl"), "CANARY")
		})
	}
}

func TestRetriesAreAttemptsWithBackoff(t *testing.T) {
	for _, name := range []string{"openai chat stream", "anthropic"} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			run, _, _ := measure(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if requests.Add(1) > 1 {
					mock.New(mock.Config{}).ServeHTTP(w, r)
					return
				}
				w.Header().Set("Retry-After-Ms", "100")
				http.Error(w, "CANARY-error", http.StatusTooManyRequests)
			}), calls[name])
			rows := run.Table("calls.csv")
			testkit.Equal(t, rows.Column("attempt"), []string{"1", "2"})
			testkit.Equal(t, rows.Column("error"), []string{"429", ""})
			if backoff := run.Stage("wire.backoff"); backoff < 99 {
				t.Errorf("the backoff is %v ms, and the SDK slept for 100", backoff)
			}
		})
	}
}
