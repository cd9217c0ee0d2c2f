package e2e

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// startOnTerminal runs a puppet in the foreground of a new terminal, and returns its keyboard.
func startOnTerminal(t *testing.T, u *user) (*puppet, *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	require.NoError(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = keyboard.Close(), terminal.Close() })

	cmd := u.runPuppet()
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{terminal}, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 3}
	return startPuppet(t, cmd), keyboard
}

func TestRunPassesOnSignals(t *testing.T) {
	binary := Build(t)

	t.Run("Ctrl-C arrives once, and the proxy goes on", func(t *testing.T) {
		p, keyboard := startOnTerminal(t, newUser(t, binary))
		fmt.Fprint(keyboard, "\x03")
		assert.Equal(t, "interrupt", p.do("signal"))
		assert.Equal(t, "200 none", p.do("chat 0"))
		require.NoError(t, p.cmd.Process.Signal(syscall.SIGTERM))
		assert.Equal(t, "terminated", p.do("signal"), "a second interrupt would have come first")
	})

	t.Run("an interrupt for abridge alone arrives too", func(t *testing.T) {
		p, _ := startOnTerminal(t, newUser(t, binary))
		for range 2 {
			require.NoError(t, p.cmd.Process.Signal(os.Interrupt))
			assert.Equal(t, "interrupt", p.do("signal"))
		}
	})

	t.Run("a client that suspends itself takes abridge along", func(t *testing.T) {
		p, _ := startOnTerminal(t, newUser(t, binary))
		require.NoError(t, syscall.Kill(p.pid, syscall.SIGSTOP))
		var status syscall.WaitStatus
		_, err := syscall.Wait4(p.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
		require.NoError(t, err)
		require.True(t, status.Stopped())
		require.NoError(t, p.cmd.Process.Signal(syscall.SIGCONT))
		assert.Equal(t, "200 none", p.do("chat 0"))
	})

	t.Run("a client does not outlive a killed proxy", func(t *testing.T) {
		p := startPuppet(t, newUser(t, binary).runPuppet())
		require.NoError(t, p.cmd.Process.Kill())
		assert.Equal(t, "terminated", p.do("signal"))
	})

	for signal, ending := range map[syscall.Signal]string{syscall.SIGINT: "signal: interrupt", syscall.SIGKILL: "exit status 137"} {
		t.Run("a client's death shows as "+ending, func(t *testing.T) {
			p := startPuppet(t, newUser(t, binary).runPuppet())
			p.do("unguard")
			require.NoError(t, syscall.Kill(p.pid, signal))
			assert.False(t, p.out.Scan())
			assert.Contains(t, p.end(), "no chat request")
			assert.Equal(t, ending, p.cmd.ProcessState.String())
		})
	}
}
