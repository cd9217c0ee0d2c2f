package provider

import "strings"

// purpose is what a word in a top-level field's name says of the field. The highest in a name decides.
type purpose int

const (
	unheardOf    purpose = iota
	passing              // one reply's own: its sampling, length, framing and name
	constraining         // the answer must have a certain form
	prompting            // part of the prompt, or of the way in which the model reads it
	guarding
	acting // the model may use something outside the prompt
	forbidding
	wrapping // other fields
)

var (
	purposeOfWord = byWord(map[purpose]string{
		passing: `max min top penalty penalties temperature seed sampler samplers sampling logit logits logprobs beam dry stop eos token tokens words
			stream generation response output outputs modalities audio prediction echo mock debug return include timings
			speculative previous conversation thread chat idempotency`,
		constraining: `format schema json grammar regex ebnf guided structured structural prefill`,
		prompting: `message messages prompt system instructions input content documents template prefix suffix character image video mm
			verbosity reasoning think thinking effort transforms truncate truncation lora citation citations slot`,
		guarding: `provider gateway route routing region geo residency location store retention retain ttl zdr privacy private e2ee
			log logs logging redact redaction pii training cache salt guardrail guardrails mask sensitive encryption
			save persist record share user customer tenant team org organization project account workspace session
			metadata tags headers auth api aws access`,
		acting:     `tool tools function functions plugins mcp search web scraping domains sources vector retrieval files compound container interpreter`,
		forbidding: `no disable disallow`,
	})
	// purposeOfName has the names whose words mislead.
	purposeOfName = byWord(map[purpose]string{
		passing: `_meta n id request_id litellm_call_id no_repeat_ngram_size prompt_logprobs add_generation_prompt continue_final_message
			background background_options compaction diagnostics safeguards`,
		prompting: `model text output_config speed cache_control context_management disable_thinking disable_reasoning disable_tool_validation`,
		wrapping:  `provideroptions provider_options extra_body venice_parameters nvext options params features google openai anthropic`,
	})
)

// maxWrappers is how deep wrappers are opened. What lies deeper is taken whole.
const maxWrappers = 3

// isSampler reports whether a field that is unheard of is a number, as samplers are. New ones keep coming.
func isSampler(value string) bool { return strings.IndexByte("-0123456789", value[0]) >= 0 }

func byWord(lists map[purpose]string) map[string]purpose {
	table := map[string]purpose{}
	for p, list := range lists {
		for word := range strings.FieldsSeq(list) {
			table[word] = p
		}
	}
	return table
}

// purposeOf reads snake_case, kebab-case and camelCase, and does not allocate.
func purposeOf(name string) (p purpose) {
	var buf [maxName]byte
	lower := appendLower(buf[:0], name[:min(len(name), maxName)])
	if p, ok := purposeOfName[string(lower)]; ok {
		return p
	}
	for start, i := 0, 0; i <= len(lower); i++ {
		if i == len(lower) || strings.IndexByte("_-.", lower[i]) >= 0 {
			p, start = max(p, purposeOfWord[string(lower[start:i])]), i+1
		} else if i > 0 && name[i] != lower[i] && name[i-1] == lower[i-1] {
			p, start = max(p, purposeOfWord[string(lower[start:i])]), i
		}
	}
	return p
}
