package demo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"abridge/tokens"
)

const (
	chatModel, summaryModel = "stand-in", "stand-in-summarizer"
	window                  = 4096
	cachedPrompts           = 8
)

// standIn is an OpenAI-compatible server with no model in it. It reads its
// replies from the scripts, but measures, caches and refuses prompts as a real one does.
type standIn struct {
	scripts []*script
	// thinking is how long a summary takes.
	thinking time.Duration

	mu     sync.Mutex
	recent []string          // prompts, for the cache
	heard  map[string]string // the latest prompt, by the scripted question that it ended with
}

type request struct {
	Model    string    `json:"model"`
	Messages []message `json:"messages"`
	Stream   bool      `json:"stream"`
}

// prompt is the request as a model would read it.
func (r *request) prompt() string {
	var text strings.Builder
	for _, m := range r.Messages {
		fmt.Fprintf(&text, "<|%s|>\n%s\n", m.Role, m.Content)
		for _, call := range m.ToolCalls {
			fmt.Fprintln(&text, call.Function.Name, call.Function.Arguments)
		}
	}
	return text.String()
}

func (s *standIn) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"object":"list","data":[{"id":%q,"context_length":%d},{"id":%q,"context_length":%[2]d}]}`, chatModel, window, summaryModel)
	})
	mux.HandleFunc("POST /v1/chat/completions", s.chat)
	return mux
}

func (s *standIn) chat(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	var req request
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil || len(req.Messages) == 0 {
		refuse(w, "invalid_request", "The stand-in takes messages whose content is a string.")
		return
	}
	prompt := req.prompt()
	size := tokens.Estimate(prompt)
	if size > window {
		refuse(w, "context_length_exceeded", fmt.Sprintf("This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.", window, size))
		return
	}
	var reply message
	if req.Model == summaryModel {
		reply = s.summarize(r.Context(), prompt)
	} else {
		reply = s.answer(req.Messages[len(req.Messages)-1], prompt)
	}
	written, finish := tokens.Estimate(reply.Content), "stop"
	if reply.ToolCalls != nil {
		finish = "tool_calls"
	}
	usage := fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}`,
		size, written, size+written, s.cached(prompt))
	if !req.Stream {
		fmt.Fprintf(w, `{"object":"chat.completion","model":%q,"choices":[{"index":0,"message":%s,"finish_reason":%q}],"usage":%s}`, chatModel, reply.json(), finish, usage)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	const event = `data: {"object":"chat.completion.chunk","model":"` + chatModel + `","choices":[{"index":0,"delta":%s,"finish_reason":%s}],"usage":%s}` + "\n\n"
	for piece := range strings.SplitAfterSeq(reply.Content, ". ") {
		fmt.Fprintf(w, event, message{Role: "assistant", Content: piece}.json(), "null", "null")
		_ = http.NewResponseController(w).Flush() // the client may have left
	}
	fmt.Fprintf(w, event+"data: [DONE]\n\n", message{Role: "assistant", ToolCalls: reply.ToolCalls}.json(), `"`+finish+`"`, usage)
}

func (m message) json() []byte {
	encoded, _ := json.Marshal(m) // it holds only text
	return encoded
}

func refuse(w http.ResponseWriter, code, why string) {
	w.WriteHeader(http.StatusBadRequest)
	fmt.Fprintf(w, `{"error":{"message":%q,"type":"invalid_request_error","code":%q}}`, why, code)
}

// answer knows the detail only if the prompt holds it.
func (s *standIn) answer(last message, prompt string) message {
	if strings.HasSuffix(last.Content, finalQuestion) {
		s.hear(finalQuestion, prompt)
		if strings.Contains(prompt, detail) {
			return message{Role: "assistant", Content: detail}
		}
		return message{Role: "assistant", Content: "Nothing that I was sent says so."}
	}
	for _, script := range s.scripts {
		for _, t := range script.turns {
			// Recalled text comes before the user's own.
			if strings.HasSuffix(last.Content, t.prompt.Content) {
				s.hear(t.prompt.Content, prompt)
				return t.reply
			}
		}
	}
	return message{Role: "assistant", Content: "I am a stand-in, not a model, and my script has no answer to that."}
}

// summarize names the topics that the prompt mentions, and nothing else of it.
func (s *standIn) summarize(ctx context.Context, prompt string) message {
	pause(ctx, s.thinking)
	var summary string
	for _, script := range s.scripts {
		if topics := slices.DeleteFunc(slices.Clone(script.topics), func(t string) bool { return !strings.Contains(prompt, t) }); len(topics) > 0 {
			summary = fmt.Sprintf(script.summary, strings.Join(topics, ", "))
		}
	}
	return message{Role: "assistant", Content: "(Written by the stand-in.) " + cmp.Or(summary, "The conversation is not in the script, so nothing of it is summarized.")}
}

// cached counts the tokens of the longest start that prompt shares with a recent one.
func (s *standIn) cached(prompt string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	shared := 0
	for _, earlier := range s.recent {
		for shared < min(len(earlier), len(prompt)) && earlier[:shared+1] == prompt[:shared+1] {
			shared++
		}
	}
	s.recent = append(s.recent[max(len(s.recent)+1-cachedPrompts, 0):], prompt)
	return tokens.Estimate(prompt[:shared])
}

func (s *standIn) hear(question, prompt string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard[question] = prompt
}

// received returns the prompt that came with a scripted question.
func (s *standIn) received(question string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.heard[question]
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
