package config

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

func parseText(text string) (string, error) {
	switch {
	case strings.HasPrefix(text, "“") && strings.HasSuffix(text, "”"),
		strings.HasPrefix(text, "‘") && strings.HasSuffix(text, "’"):
		return "", errors.New(`is in curly quotes; use straight ones (")`)
	case strings.Contains(text, "${") && strings.HasSuffix(text, "}"):
		return "", errors.New("${...} is not expanded; set the key's ABRIDGE_* variable instead")
	}
	return text, nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

func parseShare(text string) (Share, error) {
	number, percent := strings.CutSuffix(text, "%")
	if percent {
		number = strings.TrimSpace(number) + "e-2"
	}
	share, err := strconv.ParseFloat(number, 64)
	switch {
	case err == nil && share > 0 && share <= 1:
		return Share(share), nil
	case err == nil && !percent && share > 1 && share <= 100:
		return 0, fmt.Errorf("%s is more than the whole window; write %[1]s%% or %.4g", text, share/100)
	}
	return 0, fmt.Errorf("%q is not a share above 0 and up to 1, such as 0.9 or 90%%", text)
}

// ParseCount reads a count such as 10, 128,000 or 128k.
func ParseCount[T int | Tokens](text string) (T, error) {
	n, ok := quantity(text, map[string]float64{"": 1, "k": 1e3, "m": 1e6})
	if !ok || n > math.MaxInt32 {
		return 0, fmt.Errorf("%q is not a count from 0 to 2 billion, such as 10, 128000 or 128k", text)
	}
	return T(n), nil
}

func parseBytes(text string) (Bytes, error) {
	units := map[string]float64{"": 1, "b": 1}
	for i, prefix := range []string{"k", "m", "g", "t"} {
		for _, suffix := range []string{"", "b", "i", "ib"} {
			units[prefix+suffix] = math.Pow(1024, float64(i+1))
		}
	}
	n, ok := quantity(text, units)
	if !ok || n > 1<<53 {
		return 0, fmt.Errorf("%q is not a size, such as 1048576, 512KB or 64MB", text)
	}
	return Bytes(n), nil
}

var quantityPattern = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}(?:[,_]\d{3})+)(\.\d+)? ?([a-z]*)$`)

// quantity reads a number and a unit. A fraction needs a unit, because to many
// people 128.000 is not 128.
func quantity(text string, units map[string]float64) (float64, bool) {
	m := quantityPattern.FindStringSubmatch(strings.ToLower(text))
	if m == nil {
		return 0, false
	}
	whole, fraction, unit := m[1], m[2], units[m[3]]
	n, err := strconv.ParseFloat(strings.NewReplacer(",", "", "_", "").Replace(whole)+fraction, 64)
	return math.Round(n * unit), err == nil && (unit > 1 || unit == 1 && fraction == "")
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err == nil {
		return d, nil
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return 0, fmt.Errorf("%s has no unit; write %[1]ss for seconds or %[1]sm for minutes", text)
	}
	return 0, fmt.Errorf("%q is not a duration, such as 500ms, 10s, 2m or 720h", text)
}

// parseURL returns nil for empty text.
func parseURL(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	if _, err := parseText(text); err != nil {
		return nil, err
	}
	shown := redactURL(text)
	if !strings.Contains(shown, "://") {
		return nil, fmt.Errorf("%q has no scheme; write http://%[1]s or https://%[1]s", shown)
	}
	u, err := url.Parse(text) // its error quotes the password
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" ||
		u.Port() != "" && !isPort(u.Port()) || strings.Contains(text, " ") {
		return nil, fmt.Errorf("%q is not a valid http:// or https:// URL", shown)
	}
	u.Fragment, u.RawFragment = "", ""
	return u, nil
}

// redactURL drops the parts of a URL, well-formed or not, that can hold a
// secret: user, password, query and any path but /v1.
func redactURL(text string) string {
	scheme := regexp.MustCompile(`^[\w+.-]*://`).FindString(text)
	rest := text[len(scheme):]
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		if strings.ContainsAny(rest[:at], "/?#") {
			return scheme + "..."
		}
		rest = rest[at+1:]
	}
	if i := strings.IndexAny(rest, "/?# \n"); i >= 0 && rest[i:] != "/v1" {
		rest = rest[:i] + "/..."
	}
	return scheme + rest
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

func parsePattern(text string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(text)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", text, err)
	}
	if pattern.MatchString("") {
		return nil, fmt.Errorf("%q matches empty text, so any error would count as an overflow", text)
	}
	for _, group := range pattern.SubexpNames() {
		if group != "" && group != "limit" && group != "used" {
			return nil, fmt.Errorf("%q has a group named %q; only limit and used are read", text, group)
		}
	}
	return pattern, nil
}
