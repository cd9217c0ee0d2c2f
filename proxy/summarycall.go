package proxy

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"abridge/compact"
	"abridge/proxy/provider"
	"abridge/tokens"
)

// maxManners bounds the requests for one answer: the plainest, and one each for a
// stream, its options, a cap, the cap's name and the cap's size.
const maxManners = 6

var (
	errCollided       = errors.New("the summary call and other requests filled the server's shared window")
	errNotCompletion  = errors.New("the summarizer's answer is not a chat completion")
	errBrokeOff       = errors.New("the summarizer's stream broke off")
	errNoRoomToAnswer = errors.New("the model's window or output limit leaves a summary no room")
)

// summaryCall asks the summarizer for one answer, in the manner that its provider
// demands. Its errors do not quote the provider, which may quote the conversation.
type summaryCall struct {
	settings *settings
	to       route
	caller   provider.Caller
	// body returns the request, with the fields that a manner gives.
	body     func(fields []compact.Edit) []byte
	size     int             // of the prompt, in tokens
	leastCap int             // below which no request is worth sending
	manner   provider.Manner // to begin with
	claim    *provider.Claim // nil unless the server has a shared window

	status int          // of the last answer
	usage  tokens.Usage // of all the answers
}

// newSummaryCall returns the call that asks q, in the manner that has worked before, or else in the one given.
func (s *settings) newSummaryCall(to route, scope compact.Scope, q provider.Question, manner provider.Manner) *summaryCall {
	q.ForRouter = s.Summary.ForwardMeta
	caller := provider.Caller{Scope: string(scope[:]), Model: q.Model}
	return &summaryCall{settings: s, to: to, caller: caller, body: q.Request, size: tokens.Estimate(q.Prompt), manner: to.finder.Manner(caller, manner)}
}

func (c *summaryCall) do(ctx context.Context) (string, error) {
	finder, manner := c.to.finder, c.manner
	var failure error
	for tried := []provider.Manner{}; len(tried) < maxManners && !slices.Contains(tried, manner); {
		tried = append(tried, manner)
		if !c.hasRoom(manner) {
			return "", errNoRoomToAnswer
		}
		answer, err := c.send(ctx, manner)
		if err != nil {
			return "", err
		}
		if answer.refusal != nil {
			if manner, err = c.refused(manner, answer.refusal); !errors.Is(failure, compact.ErrCutShort) {
				failure = err // if only the cap is refused, a shorter summary will do without
			}
			continue
		}
		if len(tried) > 1 {
			finder.KeepManner(c.caller, manner)
		}
		written := c.count(answer.Completion)
		switch {
		case answer.CutShort():
			manner, failure = manner.AfterCutShort(c.size, written), compact.ErrCutShort
		case answer.Interrupted():
			return "", fmt.Errorf("the summary ended with %s", answer.Finish)
		default:
			return string(answer.Text), nil
		}
	}
	if _, tooLong := errors.AsType[*compact.TooLongError](failure); !tooLong && (c.status == http.StatusBadRequest || c.status == http.StatusUnprocessableEntity) {
		finder.ForgetManner(c.caller)
	}
	return "", failure
}

func (c *summaryCall) hasRoom(m provider.Manner) bool { return m.Cap(c.size) >= c.leastCap }

// refused returns the manner to try next, which may be the same, and the error if that is of no use.
func (c *summaryCall) refused(m provider.Manner, refusal []byte) (provider.Manner, error) {
	if c.settings.finderOf(c.to).Collided(refusal) {
		return m, errCollided
	}
	if overflow, ok := provider.ReadOverflow(c.status, refusal, c.size, c.settings.Upstream.OverflowPatterns); ok {
		return m.AfterOverflow(c.size, overflow), &compact.TooLongError{Window: overflow.Limit}
	}
	if c.status == http.StatusOK && !provider.IsError(refusal) {
		return m, errNotCompletion
	}
	err := errNotCompletion
	if c.status != http.StatusOK {
		err = fmt.Errorf("the summarizer answered %d %s", c.status, http.StatusText(c.status))
	}
	return m.AfterRefusal(c.size, c.status, refusal), err
}

// count adds an answer to the usage, estimated if the provider gave none, and returns its length in tokens.
func (c *summaryCall) count(answer provider.Completion) int {
	usage := cmp.Or(answer.Usage, tokens.Usage{Prompt: c.size, Completion: tokens.Estimate(string(answer.Text))})
	c.usage = c.usage.Plus(usage)
	return usage.Completion
}

// summaryAnswer is a completion, unless it has a refusal: whatever came in a completion's place.
type summaryAnswer struct {
	provider.Completion
	refusal []byte
}

func (c *summaryCall) send(ctx context.Context, m provider.Manner) (answer summaryAnswer, err error) {
	fields, streamed := m.Fields(c.size, c.claim != nil)
	c.status, c.to.call.Close = 0, streamed && c.settings.finderOf(c.to).HangsUpAfterStreams()
	err = post(ctx, c.settings.outbound, c.to.call, c.body(fields), c.settings.Summary.Timeout, func(response *http.Response) error {
		if c.status = response.StatusCode; provider.IsEventStream(response, streamed) {
			return answer.readStream(bufio.NewScanner(c.claim.Watch(response.Body)))
		}
		whole, err := readAnswer(response)
		if c.status != http.StatusOK || !answer.Add(whole) {
			answer.refusal = whole
		}
		return err
	})
	return answer, err
}

// readStream takes a stream for whole only if it gives a finish reason. A gateway
// may end it properly after its own upstream has broken off.
func (a *summaryAnswer) readStream(lines *bufio.Scanner) error {
	lines.Buffer(nil, maxAnswer)
	for lines.Scan() && len(a.Text) <= maxAnswer {
		data := provider.DataOf(lines.Bytes())
		if provider.ReadEvent(data).Done {
			break
		}
		if len(data) > 0 && !a.Add(data) {
			a.refusal = data
			return lines.Err()
		}
	}
	if a.Finish == "" {
		return cmp.Or(lines.Err(), errBrokeOff)
	}
	return nil
}
