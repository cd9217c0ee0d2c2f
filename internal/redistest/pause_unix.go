//go:build unix

package redistest

import (
	"syscall"

	"github.com/stretchr/testify/require"
)

// Pause hangs the server: connections are still accepted, and nothing is answered.
func (s *Server) Pause() {
	s.t.Helper()
	require.NoError(s.t, s.cmd.Process.Signal(syscall.SIGSTOP))
}

// Resume undoes Pause.
func (s *Server) Resume() {
	s.t.Helper()
	require.NoError(s.t, s.cmd.Process.Signal(syscall.SIGCONT))
}
