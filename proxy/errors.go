package proxy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"

	"abridge/internal/events"
	"abridge/proxy/provider"
)

// statusClientLeft is nginx's status for a request that nobody waited out.
const statusClientLeft = 499

// failure is an error of the proxy's own. Its message holds no key and no conversation text.
type failure struct {
	status  int
	code    string
	message string
}

func (f *failure) Error() string { return f.message }

func fail(status int, code, format string, args ...any) *failure {
	return &failure{status, code, fmt.Sprintf(format, args...)}
}

var (
	errClientLeft = fail(statusClientLeft, "client_left", "the client left")
	errIdle       = fail(http.StatusGatewayTimeout, "upstream_timeout", "the upstream was silent for longer than limits.idle_timeout")
)

// upstreamFailure says why a call under ctx failed.
func upstreamFailure(ctx context.Context, err error) *failure {
	var known *failure
	if errors.As(context.Cause(ctx), &known) || errors.As(err, &known) {
		return known
	}
	var network net.Error
	if errors.As(err, &network) && network.Timeout() {
		return fail(http.StatusGatewayTimeout, "upstream_timeout", "the upstream timed out: %v", provider.WithoutURL(err))
	}
	return fail(http.StatusBadGateway, "upstream_unreachable", "no whole answer from the upstream: %v", provider.WithoutURL(err))
}

// anthropicTypes name an error by its status. Any other is an invalid_request_error, or from 500 an api_error.
var anthropicTypes = map[int]string{
	http.StatusUnauthorized: "authentication_error", http.StatusForbidden: "permission_error", http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusServiceUnavailable: "overloaded_error", http.StatusGatewayTimeout: "timeout_error",
}

// write answers in OpenAI's shape, or in Anthropic's.
func (f *failure) write(client *fasthttp.RequestCtx, anthropic bool) {
	var answer struct {
		Type  string `json:"type,omitempty"`
		Error struct {
			Message string `json:"message"`
			Type    string `json:"type"`
			Code    string `json:"code"`
		} `json:"error"`
	}
	answer.Error.Message, answer.Error.Type, answer.Error.Code = "abridge: "+f.message, "abridge_proxy_error", f.code
	if anthropic {
		other := "invalid_request_error"
		if f.status >= http.StatusInternalServerError {
			other = "api_error"
		}
		answer.Type, answer.Error.Type = "error", cmp.Or(anthropicTypes[f.status], other)
	}
	writeJSON(client, f.status, answer)
	if f.status == http.StatusServiceUnavailable {
		client.Response.Header.Set("Retry-After", "1")
	}
}

func writeJSON[T any](client *fasthttp.RequestCtx, status int, answer T) {
	body, _ := json.Marshal(answer) // our answers hold only text, whole numbers and booleans
	client.SetStatusCode(status)
	client.SetContentType("application/json")
	client.SetBody(body)
}

// refuseUnreadable answers a request that did not get as far as a handler.
func (s *Server) refuseUnreadable(client *fasthttp.RequestCtx, err error) {
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		// Not reported, as it may be a connection that was opened ahead of need.
		fail(http.StatusRequestTimeout, "request_timeout", "the request did not arrive within limits.header_timeout").write(client, false)
		return
	}
	refusal := fail(http.StatusBadRequest, "bad_request", "the request is not valid HTTP")
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		refusal = fail(http.StatusRequestHeaderFieldsTooLarge, "headers_too_large", "the headers are larger than %d KB", maxHeaders>>10)
	}
	refusal.write(client, false)
	client.Conn().(*clientConn).lingers.Store(true)
	s.sink.Request(&events.Request{Time: time.Now(), Status: refusal.status, Error: refusal.message})
}
