package compact

import (
	"abridge/compact/internal/checkpoint"
	"abridge/compact/internal/history"
	"abridge/compact/internal/record"
	"abridge/compact/internal/summary"
	"abridge/compact/internal/text"
	"abridge/compact/internal/window"
	"abridge/compact/wire"
)

// These belong to the packages below, and are named here for callers.
type (
	// History is one parsed request.
	History = history.History
	// Scope is a caller's identity. Nothing made in one scope is used in another.
	Scope = history.Scope
	// Body is a request in pieces.
	Body = wire.Body
	// Edit sets or removes a top-level field of a Body.
	Edit = wire.Edit
	// Store keeps sealed records beyond the life of an Engine.
	Store = record.Store
	// Key names one record in a Store.
	Key = record.Key
	// Summarizer is a model that writes summaries.
	Summarizer = summary.Summarizer
	// Continuer is a chat's own model, which can write a summary from its prompt cache.
	Continuer = summary.Continuer
	// Sequel is a request that begins as the chat's last one did, and then asks for a summary.
	Sequel = summary.Sequel
	// TooLongError means that a Summarizer refused a prompt for its length.
	TooLongError = summary.TooLongError
	// SummaryRole names the message that carries a summary.
	SummaryRole = checkpoint.SummaryRole
	// Refusal is what a provider said when it refused a request for its length.
	Refusal = window.Refusal
)

// GroupSize is the length of the part of a Key that a conversation's records share.
const GroupSize = record.GroupSize

// The values of SummaryRole. RoleAuto keeps a summary of tool output or retrieved text out of the system message.
const (
	RoleAuto   = checkpoint.RoleAuto
	RoleSystem = checkpoint.RoleSystem
	RoleUser   = checkpoint.RoleUser
)

var (
	// ErrTooManyMessages is returned by Parse for a history past its limit.
	ErrTooManyMessages = history.ErrTooManyMessages
	// ErrCutShort is a Summarizer's error for a summary that ran into the model's output limit.
	ErrCutShort = summary.ErrCutShort
)

// NewScope derives a scope from a caller's credentials and whatever else tells it apart.
func NewScope(parts ...string) Scope { return history.NewScope(parts...) }

// WithoutReasoning returns a model's answer without the reasoning that it wrote inline, as between <think> tags.
func WithoutReasoning(answer string) string { return text.WithoutReasoning(answer) }
