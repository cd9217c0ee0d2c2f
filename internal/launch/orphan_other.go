//go:build unix && !linux

package launch

import "syscall"

// endsWithParent asks for nothing, as only Linux can do it.
func endsWithParent() *syscall.SysProcAttr { return nil }
