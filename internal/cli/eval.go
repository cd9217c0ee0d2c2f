package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"abridge/compact/wire"
	"abridge/internal/config"
	"abridge/internal/eval"
	"abridge/internal/replay"
	"abridge/proxy"
)

type evalFlags struct {
	playFlags
	upstream, model, history, fields, dump, score string
	conversations, samples, answerTokens          int
}

func newEval() *cobra.Command {
	var f evalFlags
	cmd := &cobra.Command{
		Use:   "eval FILE",
		Short: "Measure how well a model does with abridge, on saved conversations",
		Long: `Eval plays saved conversations through the real engine, and compares four views of each:
the whole history, the newest messages that fit, the summary with recent turns, and abridge.

Without --model it is offline, and reports what text each view keeps and what it costs.
With --model it sends the conversations to the upstream, four requests for each sample
and the summary calls, and reports how well the model answers the file's questions.
Where there are none, the model must come up with the recorded next reply.

FILE is any that replay reads.`,
		Example: `  abridge eval chats.jsonl --window 8k
  abridge eval chats.jsonl --window 8k --history 30k --upstream http://127.0.0.1:11434 --model qwen3`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.upstream, "upstream", "", "the base `URL` of the model's server; its key is upstream.api_key")
	flags.StringVar(&f.model, "model", "", "the `name` of the model to score, which also writes the summaries unless the config says otherwise")
	flags.StringVar(&f.history, "history", "", "cut each conversation off at so many `tokens`, so that it fits the model's own window")
	flags.IntVar(&f.conversations, "conversations", 0, "take only the first `number` of the file's conversations (default all)")
	flags.IntVar(&f.samples, "samples", 10, "the `number` of questions or replies to score in each conversation")
	flags.IntVar(&f.answerTokens, "answer-tokens", 2000, "the most `tokens` of an answer, its reasoning included")
	flags.StringVar(&f.fields, "fields", "{}", "a JSON `object` of fields for each scored request; null takes one out")
	flags.StringVar(&f.score, "score", "answer", "`what` to score: the answer that the model writes, the likelihood of the expected text (with llama.cpp), or both")
	flags.StringVar(&f.dump, "dump", "", "write each scored sample, with its requests and answers, to a new JSON Lines `file`")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func (f *evalFlags) run(cmd *cobra.Command, path string) (err error) {
	cfg, err := config.Load(f.config, map[string]string{"upstream.url": f.upstream})
	if err != nil {
		return err
	}
	s, err := f.settings(cmd, cfg)
	if err != nil {
		return err
	}
	all, err := f.read(cmd, cfg, path)
	if err != nil {
		return err
	}
	if f.model != "" {
		model, err := proxy.NewModel(cfg, f.model)
		if err != nil {
			return err
		}
		defer model.Close()
		s.Summarizer, s.Continuer = model.Summarizer, model.Continuer
		if s.Scorers, err = f.scorers(model.Post); err != nil {
			return err
		}
	}
	if f.dump != "" {
		file, openErr := os.OpenFile(f.dump, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if openErr != nil {
			return fmt.Errorf("--dump: %w", openErr)
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		s.Dump = file
	}

	report, err := eval.Run(cmd.Context(), s, all)
	if report == nil {
		return err
	}
	if f.json {
		return errors.Join(err, json.NewEncoder(cmd.OutOrStdout()).Encode(report))
	}
	_, writeErr := io.WriteString(cmd.OutOrStdout(), report.String())
	return errors.Join(err, writeErr)
}

// settings checks the flags, and returns those of an evaluation with no model.
func (f *evalFlags) settings(cmd *cobra.Command, cfg *config.Config) (s eval.Settings, err error) {
	s = eval.Settings{
		Policy: proxy.Policy(cfg), PricesSummaries: cfg.Summary.Mode != "extractive",
		Samples: f.samples, Dump: io.Discard, Progress: cmd.ErrOrStderr(),
	}
	s.Policy.Wait, cfg.Summary.Timeout = 24*time.Hour, max(cfg.Summary.Timeout, 30*time.Minute) // the figures must not depend on the server's speed
	if f.history != "" {
		if s.History, err = config.ParseCount[int](f.history); err != nil || s.History < 1 {
			return s, fmt.Errorf("--history: %q is not a count of tokens, such as 6000 or 30k", f.history)
		}
	}
	for _, name := range []string{"upstream", "samples", "answer-tokens", "fields", "score", "dump"} {
		if f.model == "" && cmd.Flags().Changed(name) {
			return s, fmt.Errorf("--%s needs --model", name)
		}
	}
	switch {
	case f.model != "" && cfg.Upstream.AnthropicURL != nil: // nobody's chats go to the default upstream by an oversight
		return s, errors.New("--model needs the server that the conversations may be sent to: give --upstream, or upstream.url in the config")
	case f.samples < 1 || f.answerTokens < 1 || f.conversations < 0:
		return s, errors.New("--samples, --answer-tokens and --conversations must be above zero")
	case !gjson.Valid(f.fields) || !gjson.Parse(f.fields).IsObject():
		return s, errors.New(`--fields is not a JSON object, such as {"temperature":1}`)
	}
	return s, nil
}

func (f *evalFlags) scorers(server eval.Server) (all []eval.Scorer, err error) {
	server = server.Patient(2*time.Second, 10*time.Second, time.Minute)
	answer, likelihood := eval.Answers{Server: server, Fields: f.fields, Tokens: f.answerTokens}, eval.Likelihood{Server: server, Tokens: f.answerTokens}
	switch strings.ToLower(f.score) {
	case "answer":
		return []eval.Scorer{answer}, nil
	case "likelihood":
		return []eval.Scorer{likelihood}, nil
	case "both":
		return []eval.Scorer{answer, likelihood}, nil
	}
	return nil, fmt.Errorf("--score: %q is not answer, likelihood or both", f.score)
}

func (f *evalFlags) read(cmd *cobra.Command, cfg *config.Config, path string) ([]*replay.Conversation, error) {
	all, err := readConversations(cmd, path)
	if err != nil {
		return nil, err
	}
	if f.conversations > 0 {
		all = all[:min(len(all), f.conversations)]
	}
	for _, c := range all {
		if c.Format != wire.Chat && gjson.Get(c.Fields, "probes").Exists() { // as chat, its messages have other numbers
			return nil, fmt.Errorf("line %d: a conversation with probes must be in the format of chat completions", c.Line)
		}
		if c.Conversation = c.AsChat(); f.model != "" {
			c.Model = f.model
		}
	}
	return all, f.assume(cmd, cfg, all)
}
