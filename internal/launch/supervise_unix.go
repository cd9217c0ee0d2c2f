//go:build unix

package launch

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"
)

var (
	// ending are the signals that are passed on, of those that end a process.
	ending = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}
	// ignoredAtStart, as under nohup, stay ignored for the client.
	ignoredAtStart = slices.DeleteFunc(slices.Clone(ending), func(s os.Signal) bool { return !signal.Ignored(s) })
)

// supervise runs cmd in this process's group, so that the terminal and the shell treat it as
// they would without abridge. It gets each signal once, and this process lasts as long as it does.
func supervise(cmd *exec.Cmd) (Exit, error) {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, append(ending, syscall.SIGTSTP, syscall.SIGCONT)...)
	for _, s := range ignoredAtStart {
		signal.Ignore(s)
	}
	group := startWitness()
	defer group.stop()

	runtime.LockOSThread() // an orphan is told when the thread that started it ends
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = endsWithParent()
	if err := cmd.Start(); err != nil {
		return Exit{}, err
	}
	defer cmd.Process.Release() //nolint:errcheck // it has been waited for
	changes := make(chan syscall.WaitStatus)
	go watch(cmd.Process.Pid, changes)

	for {
		select {
		case s := <-signals:
			// Ctrl-Z has reached the client, which decides whether to stop.
			if s == syscall.SIGCONT || s != syscall.SIGTSTP && !group.wasSignalled() {
				_ = cmd.Process.Signal(s) // it may just have ended
			}
		case status := <-changes:
			switch {
			case status.Exited():
				return Exit{Status: status.ExitStatus()}, nil
			case status.Signaled():
				return Exit{128 + int(status.Signal()), status.Signal()}, nil
			case suspends(status):
				_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // the shell waits for this process, not for the client
			}
		}
	}
}

// watch sends each stop of a process, and then its end.
func watch(pid int, changes chan<- syscall.WaitStatus) {
	for {
		var status syscall.WaitStatus
		if _, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil); errors.Is(err, syscall.EINTR) {
			continue
		}
		if changes <- status; status.Exited() || status.Signaled() {
			return
		}
	}
}

// suspends reports whether a client has stopped in order to give the terminal back to a shell.
// A stop for using the terminal from the background has reached this process too.
func suspends(status syscall.WaitStatus) bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	_ = terminal.Close() // it was only looked for
	return status.StopSignal() != syscall.SIGTTIN && status.StopSignal() != syscall.SIGTTOU
}

// Repeat ends this process by the client's signal, if that is one that makes a shell give up a
// loop or a script. Otherwise it returns, and Status says it all.
func (e Exit) Repeat() {
	if s, ok := e.Signal.(syscall.Signal); ok && (s == syscall.SIGINT || s == syscall.SIGTERM || s == syscall.SIGHUP) {
		signal.Reset(s)
		if syscall.Kill(os.Getpid(), s) == nil {
			time.Sleep(time.Second) // another thread may take the signal
		}
	}
}
