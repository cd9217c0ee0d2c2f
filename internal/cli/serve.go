package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"abridge/internal/config"
	"abridge/internal/service"
)

func newServe(name string) *cobra.Command {
	var flags configFlags
	cmd := &cobra.Command{
		Use:   name,
		Short: "Run the proxy (the default)",
		Long: `Serve runs the proxy and its dashboard, and logs to standard error. Unless
admin.token is set, it prints to standard output the link that shows conversation
text on the dashboard.

SIGHUP reloads the config. SIGTERM or Ctrl-C lets open replies finish, for at
most limits.drain_timeout; a second one ends the process at once.`,
		Example: `  abridge serve --upstream https://openrouter.ai/api/v1 --listen 127.0.0.1:9000
  abridge serve --config /etc/abridge/config.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return serve(cmd.Context(), &flags, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags.addTo(cmd)
	return cmd
}

// serve runs the proxy until ctx ends, and reloads its config on SIGHUP.
func serve(ctx context.Context, flags *configFlags, stdout, stderr io.Writer) error {
	cfg, err := flags.load()
	if err != nil {
		return err
	}
	// With so small a heap the collector would run every few dozen requests. This is
	// never touched, so it takes no memory itself, but it spaces collections out.
	ballast := make([]byte, 16<<20)
	defer runtime.KeepAlive(ballast)
	log, flush := newLogger(cfg.Log, stderr)
	defer flush()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	running, err := service.Start(cfg, service.Options{Log: log})
	if err != nil {
		return err
	}
	log.Info("listening", zap.String("base_url", running.BaseURL), zap.String("dashboard", running.DashboardURL),
		zap.String("upstream", cfg.Upstream.URL.Host), zap.String("version", buildVersion()))
	_ = log.Sync() // a terminal cannot be synced, but is written to
	if running.DashboardLink != "" {
		fmt.Fprintln(stdout, "Dashboard:", running.DashboardLink)
	}

	for err == nil && ctx.Err() == nil {
		select {
		case <-hangups:
			cfg = reload(running, flags, cfg, log)
		case err = <-running.Failed:
		case <-ctx.Done():
		}
	}
	log.Info("draining", zap.Duration("at_most", cfg.Limits.DrainTimeout))
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), cfg.Limits.DrainTimeout)
	defer cancel()
	stopErr := running.Stop(drain)
	if errors.Is(stopErr, context.DeadlineExceeded) {
		log.Warn("replies were cut at limits.drain_timeout")
		return err
	}
	return errors.Join(err, stopErr)
}

// reload returns the config that applies afterwards.
func reload(running *service.Service, flags *configFlags, old *config.Config, log *zap.Logger) *config.Config {
	cfg, err := flags.load()
	if err == nil {
		err = running.Reload(cfg)
	}
	if err != nil {
		log.Error("the config was not reloaded; the old one stays", zap.Error(err))
		return old
	}
	log.Info("the config was reloaded")
	return cfg
}

// newLogger buffers its lines briefly, as a write for each would be a good part of a request's cost.
func newLogger(cfg config.Log, to io.Writer) (log *zap.Logger, flush func()) {
	format := zap.NewProductionEncoderConfig()
	format.EncodeTime, format.EncodeDuration = zapcore.RFC3339NanoTimeEncoder, zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(format)
	if cfg.Format == "console" {
		encoder = zapcore.NewConsoleEncoder(format)
	}
	// Without a Sync method, since that would wait for the disk.
	out := &zapcore.BufferedWriteSyncer{WS: zapcore.AddSync(struct{ io.Writer }{to}), Size: 64 << 10, FlushInterval: 100 * time.Millisecond}
	level, _ := zapcore.ParseLevel(cfg.Level) // the config is checked
	return zap.New(zapcore.NewCore(encoder, out, level)), func() { _ = out.Stop() }
}
