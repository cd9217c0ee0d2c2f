package e2e

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	pt "abridge/internal/providertest"
)

// eightyWords makes a model of random weights end each summary, and at a usual length.
const eightyWords = `root ::= " "? [a-zA-Z]+ (" " [a-zA-Z]+){79} " end"`

// BenchmarkLlamaCppPromptTokens counts the prompt tokens that a real llama.cpp processes over one long chat.
func BenchmarkLlamaCppPromptTokens(b *testing.B) {
	model := optIn(b, "ABRIDGE_TEST_GGUF", "the absolute path of a model file with Qwen's vocabulary, with llama-server on PATH")
	binary := Build(b)
	for slots, flags := range map[string][]string{"default": nil, "np=1": {"-np", "1"}} {
		// llama.cpp ignores _meta, so that setting changes only the kind of summary call.
		for calls, settings := range map[string][]string{"cache": nil, "transcript": {"ABRIDGE_SUMMARY_FORWARD_META=true"}} {
			b.Run(slots+"/"+calls, func(b *testing.B) {
				address := FreeAddress(b)
				host, port, _ := strings.Cut(address, ":")
				cmd := exec.Command("llama-server", "-m", model, "--host", host, "--port", port, "-c", "4096", "-t", "1", "--jinja", "--offline", "--metrics")
				cmd.Args = append(append(cmd.Args, "--grammar", eightyWords), flags...)
				llama := Run(b, cmd, "http://"+address+"/health")
				proxy := Start(b, binary, "http://"+address, settings...)

				byChats := chatWithPauses(b, proxy)
				metrics, err := get("http://" + address + "/metrics")
				require.NoError(b, err)
				require.NotContains(b, llama.Log(), pt.Collision)
				all, fallbacks := proxy.compactions()
				b.ReportMetric(llama.figure(metrics, "llamacpp:prompt_tokens_total "), "tokens")
				b.ReportMetric(byChats, "chat-tokens")
				b.ReportMetric(float64(all), "compactions")
				b.ReportMetric(float64(fallbacks), "by-excerpts")
				b.ReportMetric(proxy.Metric("abridge_summary_wait_seconds_count"), "waits")
			})
		}
	}
}

// chatWithPauses plays 200 turns, and returns the prompt tokens that were processed for them.
func chatWithPauses(b *testing.B, proxy *Proxy) (processed float64) {
	turn := 0
	dialogue := pt.Dialogue(1, 200)
	for history := range pt.Turns(dialogue) {
		reply, err := post(proxy.chatURL(), pt.Request{Model: "tiny", Messages: history, MaxTokens: 48}.JSON())
		require.NoError(b, err)
		processed += gjson.Get(reply, "timings.prompt_n").Float()
		if len(history) < len(dialogue) {
			dialogue[len(history)].Content = gjson.Get(reply, "choices.0.message.content").Str
		}
		if turn++; turn%5 == 0 {
			time.Sleep(3 * time.Second)
		}
	}
	return processed
}
