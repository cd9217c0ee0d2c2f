//go:build !unix

package redistest

// Pause skips the test, since this system has no SIGSTOP.
func (s *Server) Pause() { s.t.Skip("pausing redis-server needs SIGSTOP") }

// Resume undoes Pause.
func (s *Server) Resume() {}
