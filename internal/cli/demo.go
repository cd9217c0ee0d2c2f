package cli

import (
	"time"

	"github.com/spf13/cobra"

	"abridge/internal/config"
	"abridge/internal/demo"
)

func newDemo() *cobra.Command {
	var fast bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See it work, with no key and no network",
		Long: `Demo starts the real proxy before a scripted stand-in model with a small window,
and plays two conversations that outgrow it. Open the dashboard to watch.

It reads no config and writes nothing to disk. It serves until Ctrl-C.`,
		Example: `  abridge demo
  abridge demo --fast`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			usual := config.Default()
			options := demo.Options{Listen: usual.Listen, AdminListen: usual.Admin.Listen}
			if !fast {
				options.Pause, options.Stay = 400*time.Millisecond, true
			}
			return demo.Run(cmd.Context(), cmd.OutOrStdout(), options)
		},
	}
	cmd.Flags().BoolVar(&fast, "fast", false, "play without pauses, then exit")
	return cmd
}
