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

var noSuchPath = []int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}

var (
	errCollided       = errors.New("the summary call and other requests filled the server's shared window")
	errNotCompletion  = errors.New("the summarizer's answer is not a completion")
	errBrokeOff       = errors.New("the summarizer's stream broke off")
	errNoRoomToAnswer = errors.New("the model's window or output limit leaves a summary no room")
)

// summaryCall asks the summarizer for one answer, in the manner that its provider
// demands. Its errors do not quote the provider, which may quote the conversation.
type summaryCall struct {
	settings *settings
	chat     route           // of the chat that is summarized
	apis     []*provider.API // to ask in, each if the server lacks the one before
	caller   provider.Caller
	// body returns the request, with the fields that a manner gives.
	body     func(api *provider.API, fields []compact.Edit) []byte
	size     int             // of the prompt, in tokens
	leastCap int             // below which no request is worth sending
	manner   provider.Manner // to begin with
	claim    *provider.Claim // nil unless the server has a shared window

	status int          // of the last answer
	usage  tokens.Usage // of all the answers
}

// ask gives the call a prompt with no history.
func (c *summaryCall) ask(q provider.Question) {
	q.ForRouter = c.settings.Summary.ForwardMeta
	c.body, c.size = q.Request, tokens.Estimate(q.Prompt)
}

func (c *summaryCall) do(ctx context.Context) (string, error) {
	finder, manner := c.settings.summaries.finder, c.manner
	var failure error
	for tried := []provider.Manner{}; len(tried) < maxManners+len(c.apis)-1 && !slices.Contains(tried, manner); {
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
		case answer.CutShort() || manner.Exhausted(c.size, answer.Usage):
			manner, failure = manner.AfterCutShort(c.size, written), compact.ErrCutShort
		case answer.Interrupted():
			return "", fmt.Errorf("the summary ended with %s", answer.Finish)
		default:
			return string(answer.Text), nil
		}
	}
	if _, tooLong := errors.AsType[*compact.TooLongError](failure); !tooLong && (c.status == http.StatusBadRequest || c.status == http.StatusUnprocessableEntity || slices.Contains(noSuchPath, c.status)) {
		finder.ForgetManner(c.caller)
	}
	return "", failure
}

func (c *summaryCall) hasRoom(m provider.Manner) bool { return m.Cap(c.size) >= c.leastCap }

// refused returns the manner to try next, which may be the same, and the error if that is of no use.
func (c *summaryCall) refused(m provider.Manner, refusal []byte) (provider.Manner, error) {
	if c.settings.finderOf(c.settings.summaries).Collided(refusal) {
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
	if next := slices.Index(c.apis, m.API) + 1; next < len(c.apis) && slices.Contains(noSuchPath, c.status) {
		return c.apis[next].Manner("", m.Window), err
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
	to := c.settings.summaryRoute(c.chat, m.API)
	c.status, to.call.Close = 0, streamed && c.settings.finderOf(to.destination).HangsUpAfterStreams()
	err = post(ctx, c.settings.outbound, to.call, c.body(m.API, fields), c.settings.Summary.Timeout, func(response *http.Response) error {
		if c.status = response.StatusCode; provider.IsEventStream(response, streamed) {
			return answer.readStream(m.API, bufio.NewScanner(c.claim.Watch(response.Body)))
		}
		whole, err := readAnswer(response)
		if c.status != http.StatusOK || !m.API.Gather(whole, &answer.Completion) {
			answer.refusal = whole
		}
		return err
	})
	return answer, err
}

// readStream takes a stream for whole only if it gives a finish reason. A gateway
// may end it properly after its own upstream has broken off.
func (a *summaryAnswer) readStream(api *provider.API, lines *bufio.Scanner) error {
	lines.Buffer(nil, maxAnswer)
	for lines.Scan() && len(a.Text) <= maxAnswer {
		data := provider.DataOf(lines.Bytes())
		event := api.ReadEvent(data, &provider.Tally{})
		if len(data) > 0 && !api.Gather(data, &a.Completion) && (event.Failed || !event.Done) {
			a.refusal = data
			return lines.Err()
		}
		if event.Done {
			break
		}
	}
	if a.Finish == "" {
		return cmp.Or(lines.Err(), errBrokeOff)
	}
	return nil
}
