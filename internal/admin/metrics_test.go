package admin

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"abridge/compact"
	"abridge/internal/events"
	"abridge/tokens"
)

func scrapeAfterOneOfEach(t *testing.T) string {
	t.Helper()
	s := serve(t, New(Options{}))
	r := summarized("private-id", "private summary")
	r.Chat.Waited, r.Chat.Retries, r.Chat.FirstWords = 2*time.Second, 1, "private words"
	s.Request(r)
	s.Request(failed("private-id", 429))
	s.Request(&events.Request{Path: "/v1/files/private-file", Status: 200})
	s.Request(&events.Request{Path: "/v1/compact", Status: 200})
	s.SummaryCall(&events.SummaryCall{Conversation: "private-id", Model: "mini", Usage: tokens.Usage{Prompt: 300, Completion: 40}})
	s.SummaryCall(&events.SummaryCall{Model: "mini", API: "messages", Usage: tokens.Usage{Prompt: 60, Written: 60}})
	s.SummaryCall(&events.SummaryCall{Model: "mini", Aborted: true})
	s.Request(unread("private-id", 400, "invalid_json", "private error"))
	done, broken := step("private-id", compact.EventDone, ""), step("private-id", compact.EventError, "store")
	done.Fallback, broken.Error = true, "private error"
	s.Compaction(done)
	s.Compaction(broken)
	s.Compaction(windowChange("private-id", compact.WindowRefused, 2400, 1200))
	s.Compaction(&compact.Event{Kind: compact.EventCrowded, Conversation: "private-id", Fixed: 700})
	s.Compaction(&compact.Event{Kind: compact.EventForgotten, Conversation: "private-id"})
	return s.get("/metrics")
}

func TestMetricsCountEventsAndHoldNoTextOrID(t *testing.T) {
	scrape := scrapeAfterOneOfEach(t)
	const genAI = `gen_ai_operation_name="chat",gen_ai_provider_name="openai",gen_ai_request_model=`
	assert.Subset(t, strings.Split(scrape, "\n"), []string{
		`abridge_requests_total{code="200",route="chat"} 1`,
		`abridge_requests_total{code="429",route="chat"} 1`,
		`abridge_requests_total{code="200",route="compact"} 1`,
		`abridge_requests_total{code="200",route="other"} 1`,
		`abridge_sent_tokens_total 2000`,
		`abridge_forwarded_tokens_total 500`,
		`abridge_cached_tokens_total 250`,
		`abridge_summary_tokens_total 400`,
		`abridge_summary_calls_total{result="ok"} 2`,
		`abridge_summary_wait_seconds_sum 2`,
		`abridge_retries_total 1`,
		`abridge_fallbacks_total 1`,
		`abridge_compaction_events_total{kind="done",reason="",trigger="warn"} 1`,
		`abridge_compaction_events_total{kind="error",reason="store",trigger="warn"} 1`,
		`abridge_compaction_events_total{kind="window",reason="refused",trigger=""} 1`,
		`abridge_compaction_events_total{kind="crowded",reason="",trigger=""} 1`,
		`abridge_compaction_events_total{kind="forgotten",reason="",trigger=""} 1`,
		`abridge_summary_calls_total{result="aborted"} 1`,
		`abridge_chat_failures_total{cause="provider_error"} 1`,
		`abridge_chat_failures_total{cause="invalid_json"} 1`,
		`gen_ai_client_inference_usage_input_tokens_total{` + genAI + `"small",gen_ai_token_modality="unknown",purpose="chat"} 500`,
		`gen_ai_client_inference_usage_cache_read_input_tokens_total{` + genAI + `"small",gen_ai_token_modality="unknown",purpose="chat"} 250`,
		`gen_ai_client_inference_usage_output_tokens_total{` + genAI + `"mini",gen_ai_token_modality="unknown",purpose="summary"} 40`,
		`gen_ai_client_inference_usage_cache_write_input_tokens_total{gen_ai_operation_name="chat",gen_ai_provider_name="anthropic",gen_ai_request_model="mini",gen_ai_token_modality="unknown",purpose="summary"} 60`,
		`gen_ai_client_inference_operation_input_tokens_sum{` + genAI + `"small",purpose="chat"} 500`,
		`gen_ai_client_inference_operation_output_tokens_sum{` + genAI + `"mini",purpose="summary"} 40`,
		`gen_ai_client_inference_duration_seconds_count{error_type="failed",` + genAI + `"small",purpose="chat"} 1`,
	})
	assert.Contains(t, scrape, "go_goroutines")
	assert.NotContains(t, scrape, "private")
}

func TestEveryMetricIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/operating.md")
	require.NoError(t, err)
	families := regexp.MustCompile(`# TYPE ((?:abridge|gen_ai)_\w+)`).FindAllStringSubmatch(scrapeAfterOneOfEach(t), -1)
	require.NotEmpty(t, families)
	for _, family := range families {
		assert.Contains(t, string(manual), "`"+family[1]+"`")
	}
}

func TestOnlyTheFirstModelsThatWorkGetALabel(t *testing.T) {
	s := serve(t, New(Options{}))
	for i := range 2 * maxModelLabels {
		typo, known := failed("a", 404), chat("a", 1, 1)
		typo.Chat.Model, known.Chat.Model = fmt.Sprint("typo-", i), fmt.Sprint("real-", i)
		s.Request(typo)
		s.Request(known)
	}
	scrape := s.get("/metrics")
	assert.NotContains(t, scrape, "typo")
	assert.Contains(t, scrape, fmt.Sprintf(`"real-%d"`, maxModelLabels-1))
	assert.NotContains(t, scrape, fmt.Sprintf(`"real-%d"`, maxModelLabels))
	assert.Contains(t, scrape, fmt.Sprintf(`"_OTHER",gen_ai_token_modality="unknown",purpose="chat"} %d`, maxModelLabels))
}

func TestNonsenseFromClientOrProviderStillScrapes(t *testing.T) {
	s := serve(t, New(Options{}))
	r := chat("a", -5, -5)
	for _, model := range []string{"bad\xff", "bad\xfe", "", "\"\n", strings.Repeat("語", maxNameBytes)} {
		r.Chat.Model = model
		s.Request(r)
		s.SummaryCall(&events.SummaryCall{Model: model, Usage: r.Chat.Usage})
	}
	scrape := s.get("/metrics")
	assert.Contains(t, scrape, "\"bad\uFFFD\"")
	assert.Contains(t, scrape, "abridge_forwarded_tokens_total 0\n")
}
