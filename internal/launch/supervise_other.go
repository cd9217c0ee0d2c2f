//go:build !unix

package launch

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// supervise runs cmd, and outlasts Ctrl-C, which the console gives to each of its processes.
func supervise(cmd *exec.Cmd) (Exit, error) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM)
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Exit{}, err
	}
	return Exit{Status: cmd.ProcessState.ExitCode()}, nil
}

// Repeat does nothing, as no process ends by a signal here.
func (Exit) Repeat() {}
