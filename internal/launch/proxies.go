package launch

import (
	"context"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"abridge/internal/config"
	"abridge/internal/service"
	"abridge/internal/store"
	"abridge/proxy/provider"
)

const (
	loopback = "127.0.0.1"
	// Listen is the address of each proxy: a free port.
	Listen = loopback + ":0"
	// runningVariable lists the proxies of the runs that a process is inside.
	runningVariable = "ABRIDGE_RUNNING"
	// drainTime lets replies that the client has read be counted. Nobody waits for any other.
	drainTime = time.Second
)

// proxies are one for each upstream, with one store.
type proxies struct {
	config   *config.Config
	log      *zap.Logger
	store    store.Store                 // nil until the first is opened
	running  map[string]*service.Service // by upstream
	tally    tally
	warnings []string
}

func newProxies(cfg *config.Config, log *zap.Logger) *proxies {
	return &proxies{config: cfg, log: log, running: map[string]*service.Service{}}
}

// namedUpstream is the one that the settings name, by its URL or by a key of Anthropic's, or nil.
func namedUpstream(cfg *config.Config) *url.URL {
	if cfg.Upstream.AnthropicURL != nil {
		return nil
	}
	return cfg.Upstream.URL
}

// open is an opener.
func (p *proxies) open(upstream *url.URL) (address string, err error) {
	if running := p.running[upstream.String()]; running != nil {
		return addressOf(running), nil
	}
	if p.store == nil {
		if p.store, err = p.openStore(); err != nil {
			return "", err
		}
	}
	running, err := service.Start(p.configFor(upstream), service.Options{
		Log: p.log.With(zap.String("upstream", upstream.Host)), Store: p.store, Sink: hostSink{&p.tally, upstream.Host},
	})
	if err != nil {
		return "", err
	}
	p.running[upstream.String()] = running
	return addressOf(running), nil
}

func (p *proxies) openStore() (store.Store, error) {
	settings := p.config.Store
	opened, err := store.OpenShared(settings, p.log)
	if err != nil && settings.URL == "" { // a read-only home is no reason not to run
		p.warnings = append(p.warnings, "summaries will not outlast this run: "+err.Error())
		settings.URL = "memory://"
		return store.Open(settings, p.log)
	}
	return opened, err
}

// configFor gives the keys and headers in the config only to the upstream that they are for.
func (p *proxies) configFor(upstream *url.URL) *config.Config {
	cfg := *p.config
	if meant := cfg.Upstream.URL; meant.Scheme != upstream.Scheme || meant.Host != upstream.Host {
		cfg = *cfg.ForAnthropic()
		if cfg.ClientKeys = nil; len(p.running) == 0 && namedUpstream(p.config) == nil { // the client's main provider
			cfg.Summary.Model = p.config.Summary.Model
		}
	}
	cfg.Upstream.URL, cfg.Upstream.AnthropicURL = upstream, nil
	// A login that the client's files do not show, as inside a script, must not reach another provider either.
	if named := namedUpstream(p.config); named != nil && named.Host == upstream.Host {
		cfg.Upstream.DropsLogins = !config.IsDefaultProvider(named) && !provider.IsLogin("", named)
	}
	cfg.Listen, cfg.TLS, cfg.Admin = Listen, config.TLS{}, config.Admin{}
	if slices.Contains(strings.Fields(os.Getenv(runningVariable)), upstream.Host) { // only the innermost run compacts
		headers := map[string]string{"X-Compaction": "off"}
		maps.Copy(headers, cfg.Upstream.Headers)
		cfg.Upstream.Headers = headers
	}
	return &cfg
}

func addressOf(running *service.Service) string {
	return strings.TrimSuffix(strings.TrimPrefix(running.BaseURL, "http://"), "/v1")
}

func (p *proxies) addresses() (all []string) {
	for _, running := range p.running {
		all = append(all, addressOf(running))
	}
	return all
}

// markAsRunning lets a run inside this one know these proxies.
func (s *setup) markAsRunning(addresses []string) {
	s.env[runningVariable] = strings.Join(append(strings.Fields(os.Getenv(runningVariable)), addresses...), " ")
}

func (p *proxies) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	for _, running := range p.running {
		if err := running.Stop(ctx); err != nil {
			p.log.Warn("replies were cut when the client ended", zap.Error(err))
		}
	}
	if p.store != nil {
		_ = p.store.Close() // it has no writes pending
	}
}
