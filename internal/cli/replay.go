package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"abridge/internal/config"
	"abridge/internal/replay"
	"abridge/internal/transcript"
	"abridge/proxy"
	"abridge/proxy/provider"
	"abridge/tokens"
)

type replayFlags struct {
	config, window           string
	conversation, show       int
	json                     bool
	cache                    string
	cachePrice, summaryPrice float64
}

func newReplay() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Show what a config would do to a saved conversation",
		Long: `Replay runs the real engine over a saved conversation, turn by turn, and compares
tokens and cost with sending everything. It is offline: excerpts stand in for summaries.

FILE holds a request body, an array of messages, or JSON Lines of either or of
single messages. It may be gzipped; - is standard input.`,
		Example: `  abridge replay chat.json --window 8k
  abridge replay chat.json --window 8k --show 40
  abridge replay requests.jsonl.gz --config config.yaml --json
  jq .history export.json | abridge replay - --window 32k`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("replay takes one file, or - for standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.config, "config", "", configUsage)
	flags.StringVar(&f.window, "window", "", "the model's window in `tokens`, such as 8k (default: the config's, or the catalogue's)")
	flags.IntVar(&f.conversation, "conversation", 0, "replay only this `number`, from 1, of the file's conversations")
	flags.IntVar(&f.show, "show", 0, "print what the model would see at this `turn`, from 1")
	flags.BoolVar(&f.json, "json", false, "print JSON; with --show, the request body")
	flags.StringVar(&f.cache, "cache", "", "the `kind` of prompt cache: prefix or breakpoints (default: breakpoints if the model charges extra to write it)")
	flags.Float64Var(&f.cachePrice, "cache-price", 0, "the price of a cached token, as a `share` of a fresh one's (default: the model's, or 0.1)")
	flags.Float64Var(&f.summaryPrice, "summary-price", 0, "the price of another model that summarizes, as a `share` of the chat model's (default: its own, or 1)")
	return cmd
}

func (f *replayFlags) run(cmd *cobra.Command, path string) error {
	cfg, err := config.Load(f.config, nil)
	if err != nil {
		return err
	}
	overrides, err := f.overrides(cmd)
	if err != nil {
		return err
	}
	all, err := readConversations(path, cmd.InOrStdin())
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("conversation") {
		if f.conversation < 1 || f.conversation > len(all) {
			return fmt.Errorf("--conversation must be from 1 to %d for this file", len(all))
		}
		all = all[f.conversation-1:][:1]
	}
	for _, c := range all {
		if c.Window, err = f.windowOf(cfg, c.Model); err != nil {
			return err
		}
		c.Tariff = tariffOf(cfg, c.Model, overrides)
	}
	settings := replay.Settings{Policy: proxy.Policy(cfg), ModelSummaries: cfg.Summary.Mode != "extractive"}
	if cmd.Flags().Changed("show") {
		return f.showTurn(cmd, settings, all)
	}

	report, err := replay.Run(cmd.Context(), settings, all)
	if err != nil {
		return err
	}
	if f.json {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(report)
	}
	_, err = io.WriteString(cmd.OutOrStdout(), printable(report.String()))
	return err
}

func (f *replayFlags) showTurn(cmd *cobra.Command, settings replay.Settings, all []*replay.Conversation) error {
	if len(all) > 1 {
		return fmt.Errorf("the file has %d conversations; choose one with --conversation", len(all))
	}
	if f.show < 1 || f.show > all[0].Turns() {
		return fmt.Errorf("--show must be from 1 to %d for this conversation", all[0].Turns())
	}
	body, err := replay.Show(cmd.Context(), settings.Policy, all[0], f.show)
	if err != nil {
		return err
	}
	if settings.ModelSummaries {
		fmt.Fprintln(cmd.ErrOrStderr(), "Offline: excerpts stand in for a model's summary.")
	}
	if !f.json {
		body = printable(replay.Transcript(body))
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), body)
	return err
}

func readConversations(path string, stdin io.Reader) ([]*replay.Conversation, error) {
	from := stdin
	if path == "-" {
		path = "standard input"
	} else {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }() // it was only read
		from = file
	}
	saved, err := transcript.Read(from)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	all := make([]*replay.Conversation, len(saved))
	for i, c := range saved {
		all[i] = &replay.Conversation{Conversation: c}
	}
	return all, nil
}

func (f *replayFlags) windowOf(cfg *config.Config, model string) (tokens.Window, error) {
	if f.window != "" {
		const least = 256
		size, err := config.ParseCount[int](f.window)
		if err != nil || size < least {
			return tokens.Window{}, fmt.Errorf("--window: %q is not a count of at least %d tokens, such as 8192 or 128k", f.window, least)
		}
		return tokens.Window{Total: size, Source: "--window"}, nil
	}
	configured, _ := cfg.Window(model)
	catalogued, _ := tokens.Catalogue(model)
	switch window := cmp.Or(configured, catalogued); {
	case window.Known() || cfg.Thresholds.MaxTokens > 0:
		return window, nil
	case model == "":
		return window, errors.New("the file names no model, so its window is unknown; give one, such as --window 32k")
	default:
		return window, fmt.Errorf("neither the config nor the catalogue has the window of %.80q; give one, such as --window 32k", model)
	}
}

func (f *replayFlags) overrides(cmd *cobra.Command) (replay.Overrides, error) {
	o := replay.Overrides{Cache: replay.Cache(f.cache)}
	if o.Cache != "" && o.Cache != replay.Prefix && o.Cache != replay.Breakpoints {
		return o, fmt.Errorf("--cache: %q is neither prefix nor breakpoints", f.cache)
	}
	if !(f.cachePrice >= 0 && f.cachePrice <= 1 && f.summaryPrice >= 0 && f.summaryPrice <= 1000) {
		return o, errors.New("--cache-price must be from 0 to 1, and --summary-price from 0 to 1000")
	}
	if cmd.Flags().Changed("cache-price") {
		o.Cached = &f.cachePrice
	}
	if cmd.Flags().Changed("summary-price") {
		o.Summary = &f.summaryPrice
	}
	return o, nil
}

// tariffOf knows the servers by their addresses alone, and asks them nothing.
func tariffOf(cfg *config.Config, model string, o replay.Overrides) replay.Tariff {
	priceAt := func(server *url.URL, model string) *tokens.Price {
		finder := provider.NewFinder(server, &http.Client{})
		defer finder.Close()
		if price, ok := cfg.Price(model, finder.ListPrice); ok {
			return &price
		}
		return nil
	}
	summarizer := cmp.Or(cfg.Summary.Model, model)
	own := summarizer == model && cfg.Summary.URL == nil
	return replay.NewTariff(priceAt(cfg.Upstream.URL, model), priceAt(cmp.Or(cfg.Summary.URL, cfg.Upstream.URL), summarizer), own, o)
}
