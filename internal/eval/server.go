package eval

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"abridge/proxy/provider"
)

var errTooLong = errors.New("the request is longer than the model's own window")

// Server posts JSON to a path of the model's server. Below its base URL, the path begins with /v1.
type Server func(ctx context.Context, path string, body []byte) (status int, reply []byte, err error)

// Patient returns a Server that asks again after each of the pauses, while s is busy or failing. One such answer must not end a long run.
func (s Server) Patient(pauses ...time.Duration) Server {
	return func(ctx context.Context, path string, body []byte) (int, []byte, error) {
		for tries := 0; ; tries++ {
			status, reply, err := s(ctx, path, body)
			if tries == len(pauses) || status != http.StatusTooManyRequests && status <= http.StatusNotImplemented {
				return status, reply, err
			}
			select {
			case <-time.After(pauses[tries]):
			case <-ctx.Done():
				return 0, nil, ctx.Err()
			}
		}
	}
}

func (s Server) ask(ctx context.Context, path, body string) (gjson.Result, error) {
	status, reply, err := s(ctx, path, []byte(body))
	if err != nil {
		return gjson.Result{}, fmt.Errorf("%s: %w", path, err)
	}
	if _, tooLong := provider.ReadOverflow(status, reply, 0, nil); tooLong {
		return gjson.Result{}, errTooLong
	}
	if status == http.StatusUnauthorized || status == http.StatusForbidden { // the reply may quote the key
		return gjson.Result{}, fmt.Errorf("%s answered %d; check upstream.api_key", path, status)
	}
	if status != http.StatusOK || !provider.Chat.Gather(reply, &provider.Completion{}) {
		return gjson.Result{}, fmt.Errorf("%s answered %d: %.300s", path, status, reply)
	}
	return gjson.ParseBytes(reply), nil
}
