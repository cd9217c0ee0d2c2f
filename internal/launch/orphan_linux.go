package launch

import "syscall"

// endsWithParent keeps a client from outliving a proxy that is killed, whose port anyone may then take.
func endsWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }
