//go:build !linux

package proxy

import "net"

// quicken has nothing to add on this system.
func quicken(conn net.Conn) net.Conn { return conn }
