//go:build !unix

package store

// writable cannot tell on this system without writing.
func writable(string) error { return nil }
