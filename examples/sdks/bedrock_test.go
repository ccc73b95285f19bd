package sdks

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
)

// bedrock returns a client that signs with a made-up key, and looks for no other.
func bedrock(url string, client *http.Client) *bedrockruntime.Client {
	return bedrockruntime.New(bedrockruntime.Options{
		Region: "us-east-1", BaseEndpoint: &url, HTTPClient: client,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: key, SecretAccessKey: key}, nil
		}),
	})
}

var (
	converseMessages = []types.Message{{
		Role:    types.ConversationRoleUser,
		Content: []types.ContentBlock{&types.ContentBlockMemberText{Value: prompt}},
	}}
	invokeBody = []byte(`{"anthropic_version":"bedrock-2023-05-31",` +
		`"messages":[{"role":"user","content":"` + prompt + `"}]}`)
)

// invoked is the part of Anthropic's reply, or of one of its events, that has the usage.
type invoked struct {
	Message *invoked
	Usage   struct {
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
	}
}

func TestBedrockTokensEqualTheSDKs(t *testing.T) {
	checkTokens(t, map[string]call{
		"converse": func(ctx context.Context, url string, client *http.Client) (int64, int64, error) {
			reply, err := bedrock(url, client).Converse(ctx, &bedrockruntime.ConverseInput{
				ModelId: new(model), Messages: converseMessages,
			})
			if err != nil {
				return 0, 0, err
			}
			return int64(*reply.Usage.InputTokens), int64(*reply.Usage.OutputTokens), nil
		},
		"converse stream": func(ctx context.Context, url string, client *http.Client) (input, output int64, err error) {
			reply, err := bedrock(url, client).ConverseStream(ctx, &bedrockruntime.ConverseStreamInput{
				ModelId: new(model), Messages: converseMessages,
			})
			if err != nil {
				return 0, 0, err
			}
			stream := reply.GetStream()
			defer stream.Close()
			for event := range stream.Events() {
				if metadata, ok := event.(*types.ConverseStreamOutputMemberMetadata); ok {
					input, output = int64(*metadata.Value.Usage.InputTokens), int64(*metadata.Value.Usage.OutputTokens)
				}
			}
			return input, output, stream.Err()
		},
		"invoke": func(ctx context.Context, url string, client *http.Client) (int64, int64, error) {
			reply, err := bedrock(url, client).InvokeModel(ctx, &bedrockruntime.InvokeModelInput{
				ModelId: new(model), Body: invokeBody,
			})
			if err != nil {
				return 0, 0, err
			}
			var message invoked
			err = json.Unmarshal(reply.Body, &message)
			return message.Usage.Input, message.Usage.Output, err
		},
		"invoke stream": func(ctx context.Context, url string, client *http.Client) (int64, int64, error) {
			reply, err := bedrock(url, client).InvokeModelWithResponseStream(ctx,
				&bedrockruntime.InvokeModelWithResponseStreamInput{ModelId: new(model), Body: invokeBody})
			if err != nil {
				return 0, 0, err
			}
			stream := reply.GetStream()
			defer stream.Close()
			all := invoked{Message: &invoked{}} // Each event overwrites what it has.
			for event := range stream.Events() {
				if err := json.Unmarshal(event.(*types.ResponseStreamMemberChunk).Value.Bytes, &all); err != nil {
					return 0, 0, err
				}
			}
			return all.Message.Usage.Input, all.Usage.Output, stream.Err()
		},
	})
}
