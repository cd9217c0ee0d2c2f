// Package provider holds all that differs between providers and between
// clients: how they word an overflow, report usage, tell a model's window and
// name a conversation. The differences are tables, so a new provider is a row.
package provider

// ConversationHeaders are the request headers that name a conversation, the
// most specific first. Headers that name a person or a trace are not among them.
var ConversationHeaders = []string{
	"X-Conversation-Id",
	"X-OpenWebUI-Chat-Id",
	"X-Task-Id",          // Cline
	"Thread-Id",          // Codex
	"X-Session-Id",       // opencode, Crush, OpenRouter's convention
	"X-Session-Affinity", // opencode, Crush
	"Session-Id",         // Codex
	"Session_id",         // Cline, older Codex
	"X-Claude-Code-Session-Id",
	"X-LiteLLM-Session-Id",
	"Helicone-Session-Id",
}

// AgentHeaders name a sub-agent, by the conversation header that it shares with its parent.
var AgentHeaders = map[string]string{"X-Claude-Code-Session-Id": "X-Claude-Code-Agent-Id"}

// ConversationFields are the top-level body fields that name a conversation.
// "user" names a person, and "prompt_cache_key" is shared by similar requests.
var ConversationFields = []string{"session_id"}
