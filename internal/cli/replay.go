package cli

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"abridge/internal/config"
	"abridge/internal/replay"
	"abridge/proxy"
)

type replayFlags struct {
	playFlags
	conversation, show int
}

func newReplay() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Show what a config would do to a saved conversation",
		Long: `Replay runs the real engine over a saved conversation, turn by turn, and compares
tokens and cost with sending everything. It is offline: excerpts stand in for summaries.

FILE is a request body (chat completions, Responses or Messages) or a log of them,
an array of messages, a Claude Code or Codex log, a mini-swe-agent trajectory, or
an export of ChatGPT, Claude, Open WebUI or ShareGPT. It may be compressed with
zip, gzip or zstd; - is standard input.`,
		Example: `  abridge replay chat.json --window 8k
  abridge replay chat.json --window 8k --show 40
  abridge replay requests.jsonl.gz --config config.yaml --json
  abridge replay chatgpt-export.zip --window 32k --conversation 3`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.addTo(cmd)
	flags := cmd.Flags()
	flags.IntVar(&f.conversation, "conversation", 0, "replay only this `number`, from 1, of the file's conversations")
	flags.IntVar(&f.show, "show", 0, "print what the model would see at this `turn`, from 1")
	flags.BoolVar(&f.json, "json", false, "print JSON; with --show, the request body")
	return cmd
}

func (f *replayFlags) run(cmd *cobra.Command, path string) error {
	cfg, err := config.Load(f.config, nil)
	if err != nil {
		return err
	}
	all, err := readConversations(cmd, path)
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("conversation") {
		if f.conversation < 1 || f.conversation > len(all) {
			return fmt.Errorf("--conversation must be from 1 to %d for this file", len(all))
		}
		all = all[f.conversation-1:][:1]
	}
	if err := f.assume(cmd, cfg, all); err != nil {
		return err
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
		body = printable(replay.Transcript(all[0].Format, body))
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), body)
	return err
}
