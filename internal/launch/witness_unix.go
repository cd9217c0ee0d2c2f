//go:build unix

package launch

import (
	"io"
	"os/exec"
	"syscall"
)

// witness tells a signal to the whole process group, which the client has had already, from one to
// this process alone. Go does not say who sent a signal, so the witness is a `cat` in the group:
// if it still echoes, the group was not signalled.
type witness struct {
	cmd *exec.Cmd // nil on a system without cat
	in  io.Writer
	out io.Reader
}

func startWitness() *witness {
	cmd := exec.Command("/bin/cat")
	if !exists(cmd.Path) {
		cmd = exec.Command("cat")
	}
	cmd.Dir = "/" // where Ctrl-\ leaves no core file
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if inErr != nil || outErr != nil || cmd.Start() != nil {
		return &witness{}
	}
	return &witness{cmd, in, out}
}

// wasSignalled reports whether the group has had a signal since the last call.
func (w *witness) wasSignalled() bool {
	if w.cmd == nil {
		return false
	}
	_ = w.cmd.Process.Signal(syscall.SIGCONT) // a Ctrl-Z that the client ignored has stopped it
	echo := []byte{'\n'}
	if _, err := w.in.Write(echo); err == nil {
		if _, err = w.out.Read(echo); err == nil {
			return false
		}
	}
	w.stop()
	*w = *startWitness()
	return true
}

func (w *witness) stop() {
	if w.cmd != nil {
		_ = w.cmd.Process.Kill() // it may have ended
		_ = w.cmd.Wait()
	}
}
