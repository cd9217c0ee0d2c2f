package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"abridge/internal/config"
	"abridge/internal/store"
	"abridge/proxy"
	"abridge/proxy/provider"
)

func newCheck() *cobra.Command {
	var flags configFlags
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Try the config, and list each model's window",
		Long: `Check validates the config, reaches the store, the upstream and the summarizer,
and prints each model's window and where it came from. It exits with 1 on a fault.

If summary.model is set, it makes one real call of a few tokens to that model.`,
		Example: `  abridge check --upstream http://127.0.0.1:11434
  abridge check --config /etc/abridge/config.yaml
  ABRIDGE_UPSTREAM_API_KEY=$OPENAI_API_KEY abridge check`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := flags.load()
			if err != nil {
				return err
			}
			return (&checkup{Config: cfg, out: cmd.OutOrStdout()}).run(cmd.Context())
		},
	}
	flags.addTo(cmd)
	return cmd
}

// checkup prints a line for each part, as soon as it is known.
type checkup struct {
	*config.Config
	out    io.Writer
	faults int
}

// The verdicts on a part.
const passed, noted, faulty = "ok", "note", "FAULT"

func (c *checkup) say(verdict, part, text string) {
	if verdict == faulty {
		c.faults++
	}
	fmt.Fprintf(c.out, "%-6s %-11s %s\n", verdict, part, oneLine(text))
}

func (c *checkup) run(ctx context.Context) error {
	checker, err := proxy.NewChecker(c.Config)
	if err != nil {
		return err
	}
	defer checker.Close()
	c.say(passed, "config", "valid")
	c.checkCertificate()
	c.checkStore(ctx)
	upstream := checker.Upstream(ctx)
	c.judge("upstream", c.Upstream.URL, upstream)
	c.checkSummarizer(ctx, checker, upstream)
	c.printWindows(upstream)
	if c.faults > 0 {
		return errors.New(english.Plural(c.faults, "fault", "") + " to fix")
	}
	return nil
}

func (c *checkup) checkCertificate() {
	if c.TLS.CertFile == "" {
		return
	}
	switch pair, err := tls.LoadX509KeyPair(c.TLS.CertFile, c.TLS.KeyFile); {
	case err != nil:
		c.say(faulty, "tls", err.Error()+"; check tls.cert_file and tls.key_file")
	case time.Now().After(pair.Leaf.NotAfter):
		c.say(faulty, "tls", "the certificate expired on "+pair.Leaf.NotAfter.Format(time.DateOnly))
	default:
		c.say(passed, "tls", "the certificate matches its key, and lasts until "+pair.Leaf.NotAfter.Format(time.DateOnly))
	}
}

func (c *checkup) checkStore(ctx context.Context) {
	switch err := store.Ping(ctx, c.Store); {
	case err == nil:
		c.say(passed, "store", c.Store.Scheme()+", usable")
	case errors.Is(err, store.ErrStartsEmpty):
		c.say(noted, "store", err.Error())
	default:
		c.say(faulty, "store", err.Error())
	}
}

// judge names an API by its origin alone, since any other part of a URL may hold a secret.
func (c *checkup) judge(part string, address *url.URL, l proxy.Listing) {
	origin := address.Scheme + "://" + address.Host
	switch refused := errors.Is(l.Err, provider.ErrUnauthorized); {
	case l.Err == nil:
		c.say(passed, part, origin+" lists "+english.Plural(len(l.Models), "model", ""))
	case refused && l.ClientsBringKey:
		c.say(noted, part, origin+" wants a key, which each client will bring. To list its models, run this with ABRIDGE_UPSTREAM_API_KEY set")
	case errors.Is(l.Err, provider.ErrNotAPI):
		c.say(noted, part, fmt.Sprintf("%s answers, and chats may work, but %v", origin, l.Err))
	case refused && part == "summarizer":
		c.say(faulty, part, origin+" refused the request; set summary.api_key to a key that it takes")
	default:
		c.say(faulty, part, fmt.Sprintf("%s: %v", origin, l.Err))
	}
}

func (c *checkup) checkSummarizer(ctx context.Context, checker *proxy.Checker, l proxy.Listing) {
	const part = "summarizer"
	if c.Summary.Mode == "extractive" {
		c.say(passed, part, "extractive, so no model is called")
		return
	}
	if c.Summary.URL != nil || c.Summary.APIKey != "" {
		l = checker.Summarizer(ctx)
		c.judge(part, cmp.Or(c.Summary.URL, c.Upstream.URL), l)
	}
	model := c.Summary.Model
	switch {
	case model == "":
		c.say(noted, part, "each chat's own model writes its summaries, so no call was made")
		return
	case l.Err != nil && !errors.Is(l.Err, provider.ErrNotAPI):
		c.say(noted, part, model+" was not called, for the reason above")
		return
	}
	c.say(noted, part, "making one real call of a few tokens to "+model)
	switch err := checker.TrySummary(ctx); {
	case err == nil:
		c.say(passed, part, model+" answered")
	case errors.Is(err, proxy.ErrNeedsDeployment):
		c.say(noted, part, fmt.Sprintf("%s could not be called: %v", model, err))
	case errors.Is(err, provider.ErrUnauthorized) && l.ClientsBringKey:
		c.say(noted, part, model+" wants a key, which each client will bring")
	default:
		c.say(faulty, part, fmt.Sprintf("%s: %v; check summary.model, summary.url and summary.api_key", model, err))
	}
}

func (c *checkup) printWindows(l proxy.Listing) {
	var models []provider.Model
	for _, entry := range c.Models {
		if entry.Window > 0 && !slices.ContainsFunc(l.Models, func(m provider.Model) bool { return strings.EqualFold(m.Name, entry.Name) }) {
			models = append(models, provider.Model{Name: entry.Name})
		}
	}
	unlisted := len(models)
	if models = append(models, l.Models...); len(models) == 0 {
		return
	}

	table := tabwriter.NewWriter(c.out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\nMODEL\tWINDOW\tSOURCE")
	unknown := false
	for i, m := range models {
		if configured, ok := c.Window(m.Name); ok {
			m.Window = configured
		}
		size, source := humanize.Comma(int64(m.Window.Total)), string(m.Window.Source)
		switch {
		case !m.Window.Known() && l.SizedOnLoad:
			size, source = "-", "known once loaded"
		case !m.Window.Known():
			size, source, unknown = "-", "unknown", true
		case i < unlisted && len(l.Models) > 0 && !strings.Contains(m.Name, "*"):
			source += "; the upstream does not list it"
		}
		if m.Window.Input > 0 {
			size += " (input " + humanize.Comma(int64(m.Window.Input)) + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", oneLine(m.Name), size, source)
	}
	_ = table.Flush() // like any other printing
	if unknown {
		fmt.Fprintln(c.out, "\nAn unknown window is learned when the upstream first refuses or cuts a long chat. To set it now:\n  models: [{name: NAME, window: 32768}]")
	}
	if most := c.Thresholds.MaxTokens; most > 0 {
		fmt.Fprintf(c.out, "\nthresholds.max_tokens treats every window as at most %s.\n", humanize.Comma(int64(most)))
	}
}
