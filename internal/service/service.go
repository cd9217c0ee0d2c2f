// Package service puts a running abridge together: store, proxy and admin listener.
package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"go.uber.org/zap"

	"abridge/internal/admin"
	"abridge/internal/config"
	"abridge/internal/events"
	"abridge/internal/store"
	"abridge/proxy"
)

// Service is a proxy that is listening.
type Service struct {
	// BaseURL is what clients are pointed at. DashboardURL is empty without an admin listener.
	BaseURL, DashboardURL string
	// DashboardLink is DashboardURL with the token that opens conversation text, so it
	// belongs in no log line. It is empty if admin.token is set.
	DashboardLink string
	// Failed receives the error of a listener that has stopped by itself.
	Failed <-chan error

	started *config.Config
	proxy   *proxy.Server
	closers []func() error
	serving sync.WaitGroup
}

// Options add to what the config sets up.
type Options struct {
	Log    *zap.Logger
	Notice string      // a banner for the dashboard
	Sink   events.Sink // may be nil
	Store  store.Store // unless nil, it takes the place of the config's, and is left open
}

// Start returns once both listeners take connections.
func Start(cfg *config.Config, o Options) (_ *Service, err error) {
	failed := make(chan error, 2)
	s := &Service{started: cfg, Failed: failed}
	defer func() {
		if err != nil {
			_ = s.close() // the first error is the cause
		}
	}()

	main, scheme, err := listenMain(cfg)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, main.Close)
	s.BaseURL = scheme + "://" + reachable(main.Addr()) + "/v1"

	checkpoints := o.Store
	if checkpoints == nil {
		if checkpoints, err = store.Open(cfg.Store, o.Log); err != nil {
			return nil, err
		}
		s.closers = append(s.closers, checkpoints.Close)
	}

	sinks := events.Sinks{events.NewLog(o.Log)}
	if o.Sink != nil {
		sinks = append(sinks, o.Sink)
	}
	servers := []func() error{func() error { return s.proxy.Serve(main) }}
	var keeper events.Keeper
	if cfg.Admin.Listen != "" {
		listener, err := net.Listen("tcp", cfg.Admin.Listen)
		if err != nil {
			return nil, fmt.Errorf(`admin.listen: %w; choose another address, or "" for none`, err)
		}
		dashboard := admin.New(admin.Options{
			Token: cfg.Admin.Token, BaseURL: s.BaseURL, Notice: o.Notice,
			Abort: func(scope, conversation string) bool { return s.proxy.Abort(scope, conversation) },
			Forget: func(scope, conversation string) error {
				return s.proxy.Forget(context.Background(), scope, conversation)
			},
			ForgetWindow: func(scope, conversation, api, model string) error {
				return s.proxy.ForgetWindow(context.Background(), scope, conversation, api, model)
			},
		})
		keeper = dashboard
		s.closers = append(s.closers, listener.Close, dashboard.Close)
		s.DashboardURL, sinks = "http://"+reachable(listener.Addr())+"/", append(sinks, dashboard)
		s.DashboardLink = dashboard.Link(s.DashboardURL)
		servers = append(servers, func() error { return dashboard.Serve(listener) })
	}
	if s.proxy, err = proxy.New(cfg, checkpoints, sinks, o.Log); err != nil {
		return nil, err
	}
	s.proxy.KeepForwardedIn(keeper)

	for _, serve := range servers {
		s.serving.Go(func() {
			if err := serve(); err != nil {
				failed <- err
			}
		})
	}
	return s, nil
}

func listenMain(cfg *config.Config) (listener net.Listener, scheme string, err error) {
	if cfg.TLS.CertFile == "" {
		listener, err = net.Listen("tcp", cfg.Listen)
		scheme = "http"
	} else {
		pair, loadErr := tls.LoadX509KeyPair(cfg.TLS.CertFile, cfg.TLS.KeyFile)
		if loadErr != nil {
			return nil, "", fmt.Errorf("tls: %w", loadErr)
		}
		listener, err = tls.Listen("tcp", cfg.Listen, &tls.Config{Certificates: []tls.Certificate{pair}})
		scheme = "https"
	}
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, scheme, nil
}

// reachable is a listener's address as this machine can dial it.
func reachable(address net.Addr) string {
	tcp := *address.(*net.TCPAddr)
	if tcp.IP.IsUnspecified() {
		tcp.IP = net.IPv4(127, 0, 0, 1)
	}
	return tcp.String()
}

// Reload applies a new config, but for what only a restart can change. After an
// error the old one stands.
func (s *Service) Reload(cfg *config.Config) error {
	// It is checked against the listeners there are, lest it add a key to one that is public.
	next := *cfg
	next.Listen, next.TLS, next.Admin, next.Store = s.started.Listen, s.started.TLS, s.started.Admin, s.started.Store
	if err := next.Validate(); err != nil {
		return err
	}
	return s.proxy.Reload(&next)
}

// Stop lets replies finish until ctx ends, then closes everything.
func (s *Service) Stop(ctx context.Context) error {
	err := errors.Join(s.proxy.Shutdown(ctx), s.close())
	s.serving.Wait()
	return err
}

func (s *Service) close() (all error) {
	for _, closer := range slices.Backward(s.closers) {
		if err := closer(); !errors.Is(err, net.ErrClosed) {
			all = errors.Join(all, err)
		}
	}
	return all
}
