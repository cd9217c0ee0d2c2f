package config

import (
	"net/netip"
	"strings"
)

// IsLoopback reports whether host, with or without a port, can only mean this
// machine: localhost, a name under it, 127.0.0.0/8 or ::1. It asks no resolver.
func IsLoopback(host string) bool {
	if i := strings.LastIndexByte(host, ':'); i >= 0 &&
		(strings.Count(host, ":") == 1 || strings.HasSuffix(host[:i], "]")) {
		if !isPort(host[i+1:]) {
			return false
		}
		host = host[:i]
	}
	if name := strings.TrimSuffix(host, "."); matches("localhost", name) || matches("*.localhost", name) {
		return !strings.ContainsAny(name, `/\?#@: `)
	}
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		host = host[1 : len(host)-1]
	}
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback()
}
