package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"abridge/internal/config"
	"abridge/internal/replay"
	"abridge/internal/transcript"
	"abridge/proxy/provider"
	"abridge/tokens"
)

// playFlags are those of the commands that play saved conversations.
type playFlags struct {
	config, window, cache    string
	cachePrice, summaryPrice float64
	json                     bool
}

func (f *playFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.config, "config", "", configUsage)
	flags.StringVar(&f.window, "window", "", "the model's window in `tokens`, such as 8k (default: the config's, or the catalogue's)")
	flags.StringVar(&f.cache, "cache", "", "the `kind` of prompt cache: prefix or breakpoints (default: breakpoints if the model charges extra to write it)")
	flags.Float64Var(&f.cachePrice, "cache-price", 0, "the price of a cached token, as a `share` of a fresh one's (default: the model's, or 0.1)")
	flags.Float64Var(&f.summaryPrice, "summary-price", 0, "the price of another model that summarizes, as a `share` of the chat model's (default: its own, or 1)")
}

func oneFile(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes one file, or - for standard input", cmd.Name())
	}
	return nil
}

// assume gives each conversation its window and its prices.
func (f *playFlags) assume(cmd *cobra.Command, cfg *config.Config, all []*replay.Conversation) error {
	overrides, err := f.overrides(cmd)
	if err != nil {
		return err
	}
	for _, c := range all {
		if c.Window, err = f.windowOf(cfg, c.Model); err != nil {
			return err
		}
		c.Tariff = tariffOf(cfg, c.Model, overrides)
	}
	return nil
}

// readConversations prints what the file lacks, and what was left out.
func readConversations(cmd *cobra.Command, path string) ([]*replay.Conversation, error) {
	from := cmd.InOrStdin()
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
	for _, note := range saved[0].Notes {
		fmt.Fprintln(cmd.ErrOrStderr(), note)
	}
	all := make([]*replay.Conversation, len(saved))
	for i, c := range saved {
		all[i] = &replay.Conversation{Conversation: c}
	}
	return all, nil
}

func (f *playFlags) windowOf(cfg *config.Config, model string) (tokens.Window, error) {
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

func (f *playFlags) overrides(cmd *cobra.Command) (replay.Overrides, error) {
	o := replay.Overrides{Cache: replay.Cache(strings.ToLower(f.cache))}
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
