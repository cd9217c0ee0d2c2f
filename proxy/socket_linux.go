package proxy

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"
)

// socket reads and writes without telling Go's scheduler of the system call.
// Neither can block, but a write often takes long enough for the scheduler to
// hand its work to another thread. On a stream that is an eighth of all the CPU.
type socket struct {
	*net.TCPConn
	raw     syscall.RawConn
	in, out transfer
}

// transfer is one direction's call in progress. Its step is bound once, so that a call allocates nothing.
type transfer struct {
	sync.Mutex
	step  func(fd uintptr) (finished bool)
	bytes []byte
	done  int
	errno syscall.Errno
}

// quicken returns conn, or an equivalent that takes less CPU.
func quicken(conn net.Conn) net.Conn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return conn
	}
	s := &socket{TCPConn: tcp, raw: raw}
	s.in.step = func(fd uintptr) bool { return s.in.call(syscall.SYS_READ, fd) }
	s.out.step = func(fd uintptr) bool {
		for s.out.call(syscall.SYS_WRITE, fd) {
			if s.out.errno != 0 || s.out.done == len(s.out.bytes) {
				return true
			}
		}
		return false
	}
	return s
}

// call moves some of the bytes that are left, and reports false if it would have blocked.
func (t *transfer) call(trap, fd uintptr) bool {
	for left := t.bytes[t.done:]; ; {
		n, _, errno := syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(&left[0])), uintptr(len(left)))
		switch errno {
		case syscall.EINTR:
			continue
		case syscall.EAGAIN:
			return false
		case 0:
			t.done += int(n)
		}
		t.errno = errno
		return true
	}
}

func (s *socket) move(t *transfer, name string, wait func(func(uintptr) bool) error, p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	t.Lock()
	defer t.Unlock()
	t.bytes, t.done, t.errno = p, 0, 0
	err := wait(t.step)
	if t.bytes = nil; t.errno != 0 {
		err = &net.OpError{Op: name, Net: "tcp", Source: s.LocalAddr(), Addr: s.RemoteAddr(), Err: os.NewSyscallError(name, t.errno)}
	}
	return t.done, err
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.move(&s.in, "read", s.raw.Read, p)
	if n == 0 && err == nil && len(p) > 0 {
		return 0, io.EOF
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) { return s.move(&s.out, "write", s.raw.Write, p) }
