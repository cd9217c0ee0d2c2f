package e2e

import (
	"cmp"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	pt "abridge/internal/providertest"
)

const (
	sdkModel  = "local" // no catalogue knows its window
	sdkWindow = 20_000
)

// sdks are tool loops as a user of the vendor's own Go SDK writes them. None retries.
var sdks = map[pt.Format]func(t *testing.T, baseURL string, stream bool) asker{
	pt.Chat: chatSDK, pt.Responses: responsesSDK, pt.Messages: messagesSDK,
}

func TestOfficialSDKsOutliveTheWindow(t *testing.T) {
	binary := Build(t)
	eachFormat(t, func(t *testing.T, f pt.Format, stream bool) {
		startLoop(t, sdkWindow, readFile).playThrough(binary, func(baseURL string) asker { return sdks[f](t, baseURL, stream) })
	})
}

func TestOfficialSDKsAreRefusedDirectly(t *testing.T) {
	eachFormat(t, func(t *testing.T, f pt.Format, stream bool) {
		l := startLoop(t, sdkWindow, readFile)
		require.Error(t, l.play(sdks[f](t, l.BaseURL, stream)))
		l.mu.Lock()
		defer l.mu.Unlock()
		require.Equal(t, 1, l.tooLong)
	})
}

var readFileSchema = map[string]any{"type": "object", "properties": map[string]any{"path": map[string]any{"type": "string"}}}

func runReadFile(t *testing.T, arguments string) string {
	text, err := os.ReadFile(gjson.Get(arguments, "path").Str)
	require.NoError(t, err)
	return string(text)
}

func openAIClient(baseURL string) openai.Client {
	return openai.NewClient(option.WithBaseURL(baseURL), option.WithAPIKey("dummy"), option.WithMaxRetries(0))
}

func chatSDK(t *testing.T, baseURL string, stream bool) asker {
	chats := openAIClient(baseURL).Chat.Completions
	request := openai.ChatCompletionNewParams{
		Model:    sdkModel,
		Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(houseRule)},
		Tools:    []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "read_file", Parameters: readFileSchema})},
	}
	send := func() (*openai.ChatCompletion, error) {
		if !stream {
			return chats.New(t.Context(), request)
		}
		var whole openai.ChatCompletionAccumulator
		events := chats.NewStreaming(t.Context(), request)
		for events.Next() {
			require.True(t, whole.AddChunk(events.Current()))
		}
		return &whole.ChatCompletion, cmp.Or(events.Err(), events.Close())
	}
	return func(prompt string) (string, error) {
		for request.Messages = append(request.Messages, openai.UserMessage(prompt)); ; {
			reply, err := send()
			if err != nil {
				return "", err
			}
			said := reply.Choices[0].Message
			if request.Messages = append(request.Messages, said.ToParam()); len(said.ToolCalls) == 0 {
				return said.Content, nil
			}
			for _, call := range said.ToolCalls {
				request.Messages = append(request.Messages, openai.ToolMessage(runReadFile(t, call.Function.Arguments), call.ID))
			}
		}
	}
}

func responsesSDK(t *testing.T, baseURL string, stream bool) asker {
	service := openAIClient(baseURL).Responses
	request := responses.ResponseNewParams{
		Model: sdkModel, Instructions: openai.String(houseRule),
		Tools: []responses.ToolUnionParam{responses.ToolParamOfFunction("read_file", readFileSchema, false)},
	}
	add := func(item responses.ResponseInputItemUnionParam) {
		request.Input.OfInputItemList = append(request.Input.OfInputItemList, item)
	}
	send := func() (*responses.Response, error) {
		if !stream {
			return service.New(t.Context(), request)
		}
		var last responses.ResponseStreamEventUnion
		events := service.NewStreaming(t.Context(), request)
		for n := int64(0); events.Next(); n++ {
			last = events.Current()
			require.Equal(t, n, last.SequenceNumber, "an event is lost or repeated")
		}
		return &last.Response, cmp.Or(events.Err(), events.Close())
	}
	return func(prompt string) (string, error) {
		for add(responses.ResponseInputItemParamOfMessage(prompt, responses.EasyInputMessageRoleUser)); ; {
			reply, err := send()
			if err != nil {
				return "", err
			}
			var calls []responses.ResponseFunctionToolCall
			for _, item := range reply.Output {
				if add(param.Override[responses.ResponseInputItemUnionParam](json.RawMessage(item.RawJSON()))); item.Type == "function_call" {
					calls = append(calls, item.AsFunctionCall())
				}
			}
			if len(calls) == 0 {
				return reply.OutputText(), nil
			}
			for _, call := range calls {
				output := responses.ResponseInputItemParamOfFunctionCallOutput(runReadFile(t, call.Arguments))
				output.OfFunctionCallOutput.CallID = openai.String(call.CallID)
				add(output)
			}
		}
	}
}

func messagesSDK(t *testing.T, baseURL string, stream bool) asker {
	service := anthropic.NewMessageService(anthropicoption.WithBaseURL(strings.TrimSuffix(baseURL, "v1")), anthropicoption.WithAPIKey("dummy"), anthropicoption.WithMaxRetries(0))
	request := anthropic.MessageNewParams{
		Model: sdkModel, MaxTokens: 1024, System: []anthropic.TextBlockParam{{Text: houseRule}}, CacheControl: anthropic.NewCacheControlEphemeralParam(),
		Tools: []anthropic.ToolUnionParam{anthropic.ToolUnionParamOfTool(anthropic.ToolInputSchemaParam{Properties: readFileSchema["properties"]}, "read_file")},
	}
	send := func() (*anthropic.Message, error) {
		if !stream {
			return service.New(t.Context(), request)
		}
		var whole anthropic.Message
		events := service.NewStreaming(t.Context(), request)
		for events.Next() {
			require.NoError(t, whole.Accumulate(events.Current()))
		}
		return &whole, cmp.Or(events.Err(), events.Close())
	}
	return func(prompt string) (string, error) {
		for next := []anthropic.ContentBlockParamUnion{anthropic.NewTextBlock(prompt)}; ; {
			request.Messages = append(request.Messages, anthropic.NewUserMessage(next...))
			reply, err := send()
			if err != nil {
				return "", err
			}
			request.Messages, next = append(request.Messages, reply.ToParam()), nil
			var said string
			for _, block := range reply.Content {
				if said += block.Text; block.Type == "tool_use" {
					next = append(next, anthropic.NewToolResultBlock(block.ID, runReadFile(t, string(block.Input)), false))
				}
			}
			if next == nil {
				return said, nil
			}
		}
	}
}
