package config

import (
	"cmp"
	"regexp"
	"strings"
	"time"
)

// MinStoreSize leaves the store's file room for its own bookkeeping.
const MinStoreSize = 1 << 20

var storeURL = regexp.MustCompile(`^(memory|file|(redis|valkey)s?(\+cluster|\+sentinel)?)://`)

// Validate returns the first impossible setting. Of the URL it checks only the scheme.
func (s Store) Validate() error {
	switch {
	case s.MaxSize < MinStoreSize:
		return bad("store.max_size", "%d bytes must be at least 1MB", s.MaxSize)
	case s.URL != "" && !storeURL.MatchString(s.URL):
		return bad("store.url", "%q must start with memory://, file://, redis://, rediss://, redis+cluster:// or redis+sentinel://", redactURL(s.URL))
	}
	return atLeast("store.ttl", s.TTL, time.Millisecond)
}

// Scheme is file, memory or one of Redis's, if the settings are valid.
func (s Store) Scheme() string {
	scheme, _, _ := strings.Cut(s.URL, "://")
	return cmp.Or(scheme, "file")
}
