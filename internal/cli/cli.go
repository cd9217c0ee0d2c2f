// Package cli is the command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"abridge/internal/config"
)

// Run runs a command until it ends or a signal stops it, and returns the exit status.
func Run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	root := newRoot()
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		if status, ok := errors.AsType[exitStatus](err); ok {
			return int(status)
		}
		fmt.Fprintln(os.Stderr, "abridge:", printable(err.Error()))
		return 1
	}
	return 0
}

func newRoot() *cobra.Command {
	root := newServe("abridge")
	root.Short = "An OpenAI-compatible proxy that keeps conversations within their model's window"
	root.Long = root.Short + ".\nWith no command it serves: point a client's base URL at it, and change nothing else."
	root.Example = `  abridge demo                                  see it work, with no key and no network
  abridge run -- claude                         one client through a proxy of its own
  abridge                                       in front of OpenAI; clients use http://127.0.0.1:8080/v1
  abridge --upstream http://127.0.0.1:11434     in front of Ollama
  abridge check --config config.yaml            try a config, and list the models' windows
  abridge replay chat.json --window 8k          what would happen to a saved conversation`
	root.SilenceUsage, root.SilenceErrors = true, true
	root.CompletionOptions.HiddenDefaultCmd = true
	addVersionFlag(root)
	root.AddCommand(newServe("serve"), newRun(), newCheck(), newDemo(), newReplay(), newEval(), newVersion())
	return root
}

const configUsage = "the config `file` (default ./config.yaml, if there is one)"

// configFlags are the flags of each command that reads the config.
type configFlags struct{ path, upstream, listen string }

func (f *configFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "config", "", configUsage)
	cmd.Flags().StringVar(&f.upstream, "upstream", "", "the provider's base `URL` (default https://api.openai.com/v1)")
	cmd.Flags().StringVar(&f.listen, "listen", "", "the `address` to listen on (default 127.0.0.1:8080)")
}

func (f *configFlags) load() (*config.Config, error) {
	return config.Load(f.path, map[string]string{"upstream.url": f.upstream, "listen": f.listen})
}
