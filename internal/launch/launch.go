// Package launch runs a client behind proxies of its own.
//
// Each base URL that the client would use gets a proxy in front of that very URL, so a
// key goes where it would have gone without abridge. Where that URL is in doubt, the
// client is left alone and the user is told.
package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"

	"go.uber.org/zap"

	"abridge/internal/config"
)

// Options say what to run, and how.
type Options struct {
	Command []string
	// Config is that of each proxy, but for its listeners and its upstream.
	Config *config.Config
	Log    *zap.Logger
	// Warn is told, before the client starts, of what will not go through a proxy.
	Warn func(string)
}

// Outcome is how a client ended, and what the proxies did for it.
type Outcome struct {
	Exit
	Totals
}

// Exit is how a process ended.
type Exit struct {
	// Status is as a shell gives it: for a death by Signal, 128 more than its number.
	Status int
	Signal os.Signal // or nil
}

// Statuses for a command that did not start, as shells have them.
const (
	statusFault, statusCannotRun, statusNotFound = 1, 126, 127
)

// Run runs the command on this process's standard files until it ends. ctx matters only until it
// has started. With an error it has not, and the Outcome has only a Status.
func Run(ctx context.Context, o Options) (Outcome, error) {
	if _, err := exec.LookPath(o.Command[0]); err != nil {
		return notStarted(o.Command[0], err)
	}
	proxies := newProxies(o.Config, o.Log)
	s := newSetup(ctx, o.Command, namedUpstream(o.Config), proxies.open)
	defer s.removeFiles()
	s.reroute()
	if err := errors.Join(s.err, ctx.Err()); err != nil {
		proxies.stop()
		return Outcome{Exit: Exit{Status: statusFault}}, err
	}
	s.exemptFromWebProxy()
	s.markAsRunning(proxies.addresses())
	for _, warning := range slices.Concat(s.warnings, proxies.warnings) {
		o.Warn(warning)
	}

	cmd := exec.Command(s.program[0], slices.Concat(s.program[1:], s.args)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, s.environ()
	s.adoptWebProxy()
	exit, err := supervise(cmd)
	proxies.stop()
	if err != nil {
		return notStarted(o.Command[0], err)
	}
	return Outcome{exit, proxies.tally.totals()}, nil
}

func notStarted(name string, err error) (Outcome, error) {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return Outcome{Exit: Exit{Status: statusNotFound}}, fmt.Errorf("%s: command not found", name)
	}
	return Outcome{Exit: Exit{Status: statusCannotRun}}, err
}
