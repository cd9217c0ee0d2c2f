package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"abridge/internal/config"
	"abridge/internal/launch"
	"abridge/internal/store"
)

// exitStatus is the error of a command that has said all that there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func newRun() *cobra.Command {
	var path, upstream string
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a client through a proxy of its own",
		Long: `Run starts a private proxy in front of the provider that the client already uses,
points the client at it, and ends as the client does. It knows claude, codex,
opencode, aider and qwen, and sets OPENAI_BASE_URL and ANTHROPIC_BASE_URL for any
other. It edits none of the client's files, and reads no ./config.yaml unless asked.`,
		Example: `  abridge run -- claude --continue
  abridge run --upstream http://127.0.0.1:11434 -- python agent.py`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, command []string) error {
			if len(command) == 0 {
				return errors.New("name the client to run, as in: abridge run -- claude")
			}
			// A project's own config.yaml is another program's, and must not choose where a key goes.
			cfg, err := config.Load(cmp.Or(path, os.DevNull), map[string]string{"upstream.url": upstream, "listen": launch.Listen, "admin.listen": ""})
			if err != nil {
				return err
			}
			exit := runClient(cmd, cfg, command)
			if exit.Repeat(); exit.Status != 0 {
				return exitStatus(exit.Status)
			}
			return nil
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&path, "config", "", "the config `file` (default none)")
	cmd.Flags().StringVar(&upstream, "upstream", "", "the provider's base `URL` (default the one that the client has)")
	return cmd
}

func runClient(cmd *cobra.Command, cfg *config.Config, command []string) launch.Exit {
	say := func(line string) { fmt.Fprintln(cmd.ErrOrStderr(), "abridge:", oneLine(line)) }
	logFile, whereLogged := io.Discard, "No log could be written."
	if file, err := openRunLog(); err == nil {
		defer file.Close() //nolint:errcheck // the client's status matters more
		logFile, whereLogged = file, "Log: "+file.Name()
	}
	log, flush := newLogger(cfg.Log, logFile)
	defer flush()

	outcome, err := launch.Run(cmd.Context(), launch.Options{Command: command, Config: cfg, Log: log.With(zap.Int("pid", os.Getpid())), Warn: say})
	signal.Ignore(syscall.SIGPIPE) // a reader that has left must not change the status
	if err != nil {
		say(err.Error())
		return outcome.Exit
	}
	first, second := describeRun(outcome.Totals, filepath.Base(command[0]))
	say(first)
	say(second + " " + whereLogged)
	return outcome.Exit
}

func describeRun(t launch.Totals, client string) (first, second string) {
	if t.Chats == 0 {
		return "no chat request came through the proxy, so nothing was compacted.", fmt.Sprintf("If %s used a model, it went there directly.", client)
	}
	ofWhich := func(count int, what string) string {
		if count == 0 {
			return ""
		}
		return fmt.Sprintf(" (%d %s)", count, what)
	}
	first = fmt.Sprintf("%s to %s%s, %s%s, %s.", english.Plural(t.Chats, "chat request", ""), strings.Join(t.Hosts, " and "), ofWhich(t.Failed, "failed"),
		english.Plural(t.Compactions, "compaction", ""), ofWhich(t.Excerpted, "with excerpts for a summary"), english.Plural(t.SummaryCalls, "summary call", ""))
	return first, fmt.Sprintf("%s prompt tokens forwarded for about %s sent.", humanize.Comma(int64(t.Forwarded)), humanize.Comma(int64(t.Sent)))
}

// maxRunLog is the size past which the next run starts the log anew, and keeps the last one.
const maxRunLog = 8 << 20

// openRunLog opens the file that all runs append to.
func openRunLog() (*os.File, error) {
	folder, err := store.DefaultFolder()
	if err == nil {
		err = os.MkdirAll(folder, 0o700)
	}
	if err != nil {
		return nil, err
	}
	path := filepath.Join(folder, "run.log")
	if info, err := os.Stat(path); err == nil && info.Size() > maxRunLog {
		_ = os.Rename(path, path+".old") // Windows refuses while another run has it open
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}
