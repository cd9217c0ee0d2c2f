// Package demo plays scripted conversations through the real proxy to a stand-in model.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"abridge/compact"
	"abridge/internal/config"
	"abridge/internal/events"
	"abridge/internal/service"
	"abridge/tokens"
)

const (
	anyPort = "127.0.0.1:0"
	notice  = "This is the demo. The proxy is real; the model and its summaries are scripted. The prices are made up: cached input costs a quarter, and the summary model a fifth."
)

var prices = []config.Model{
	{Name: chatModel, Price: &tokens.Price{Input: 2, Cached: 0.5, CacheWrite: 2, Output: 8}},
	{Name: summaryModel, Price: &tokens.Price{Input: 0.4, Cached: 0.1, CacheWrite: 0.4, Output: 1.6}},
}

// compactions counts them as the dashboard does. X-Compaction is also "new" when only old recalls were dropped.
type compactions struct {
	events.Sinks // none, for the other events
	count        atomic.Int64
}

// Compaction implements events.Sink.
func (c *compactions) Compaction(e *compact.Event) {
	if e.Kind == compact.EventDone {
		c.count.Add(1)
	}
}

// Options say how the demo is played.
type Options struct {
	// Listen and AdminListen are used if they are free; otherwise any port on loopback is.
	Listen, AdminListen string
	// Pause follows each turn.
	Pause time.Duration
	// Stay keeps serving afterwards, until the context ends.
	Stay bool
}

// Run plays the demo. The end of ctx stops it, and is no error.
func Run(ctx context.Context, out io.Writer, o Options) error {
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return err
	}
	tests, walk := agent(), trip()
	model := &standIn{scripts: []*script{tests, walk}, thinking: o.Pause * 2 / 5, heard: map[string]string{}}
	server := &http.Server{Handler: model.handler(), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // a failure shows in the first chat
	defer func() { _ = server.Close() }()

	cfg := config.Default()
	cfg.Listen, cfg.Admin.Listen = ifFree(o.Listen), ifFree(o.AdminListen)
	cfg.Upstream.URL = &url.URL{Scheme: "http", Host: listener.Addr().String(), Path: "/v1"}
	cfg.Store.URL, cfg.Summary.Model, cfg.Models = "memory://", summaryModel, prices
	done := &compactions{}
	proxy, err := service.Start(cfg, service.Options{Log: zap.NewNop(), Notice: notice, Sink: done})
	if err != nil {
		return err
	}
	s := &show{out: out, pause: o.Pause, model: model, done: done, client: &http.Client{Transport: &http.Transport{}}, proxyURL: proxy.BaseURL, modelURL: cfg.Upstream.URL.String()}
	defer func() {
		s.client.CloseIdleConnections()
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = proxy.Stop(brief) // it holds nothing that could be lost
	}()

	fmt.Fprintf(out, "Dashboard: %s\n\nThe proxy is real. The model is a scripted stand-in with a window of %d tokens.\n", proxy.DashboardLink, window)
	pause(ctx, 4*o.Pause)
	if err = s.run(ctx, tests, walk); err == nil && o.Stay {
		fmt.Fprintf(out, "\nThe dashboard is still at %s\nCtrl-C ends the demo.\n", proxy.DashboardLink)
		select {
		case <-ctx.Done():
		case err = <-proxy.Failed:
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func ifFree(address string) string {
	listener, err := net.Listen("tcp", address)
	if err != nil || listener.Close() != nil {
		return anyPort
	}
	return address
}

// show plays the scripts and tells what happens.
type show struct {
	out                io.Writer
	pause              time.Duration
	model              *standIn
	done               *compactions
	client             *http.Client
	proxyURL, modelURL string
}

func (s *show) run(ctx context.Context, tests, walk *script) error {
	if _, _, err := s.play(ctx, "An agent's tool loop", tests); err != nil {
		return err
	}
	c, compacted, err := s.play(ctx, "A long chat about a walking trip", walk)
	if err != nil {
		return err
	}
	question, last := message{Role: "user", Content: finalQuestion}, len(walk.turns)

	direct := chat{s.client, s.modelURL, c.id, c.history}
	_, err = direct.send(ctx, question)
	refused, ok := errors.AsType[refusal](err)
	if !ok {
		return errors.Join(errors.New("the stand-in did not refuse the whole history"), err)
	}
	fmt.Fprintf(s.out, "\nWithout abridge, the stand-in now refuses this chat:\n    %s\n", strings.ReplaceAll(string(refused), ". ", ".\n    "))

	fmt.Fprintf(s.out, "\nIn turn 2, %d compactions ago, the assistant said:\n    %s\n", compacted, detail)
	if before := s.model.received(walk.turns[last-1].prompt.Content); before == "" || strings.Contains(before, detail) {
		return fmt.Errorf("turn %d was to reach the stand-in without that detail, and did not", last)
	}
	fmt.Fprintf(s.out, "By turn %d that was gone: it was nowhere in what the stand-in received.\n", last)
	pause(ctx, 4*s.pause)

	if _, err := c.send(ctx, question); err != nil {
		return err
	}
	fmt.Fprintf(s.out, "\nIn turn %d the user asks:\n    %s\n", last+1, finalQuestion)
	for line := range strings.Lines(s.model.received(finalQuestion)) {
		if strings.Contains(line, detail) {
			fmt.Fprintf(s.out, "abridge recalls the passage, and the stand-in receives, word for word:\n    %s", strings.ReplaceAll(line, ". ", ".\n    "))
			return nil
		}
	}
	return errors.New("the detail did not reach the stand-in again")
}

// play prints a line for each turn, with the gauge from the proxy's headers.
func (s *show) play(ctx context.Context, title string, script *script) (c *chat, compacted int, err error) {
	fmt.Fprintf(s.out, "\n%s\nturn  forwarded\n", title)
	c = &chat{s.client, s.proxyURL, script.id, []message{{Role: "system", Content: script.system}}}
	for i, t := range script.turns {
		before := s.done.count.Load()
		header, err := c.send(ctx, t.prompt)
		if err != nil {
			return nil, 0, fmt.Errorf("turn %d: %w", i+1, err)
		}
		const cells = 12
		size, _ := strconv.Atoi(header.Get("X-Context-Tokens")) // the proxy always sets it
		full, mark := min(size*cells/window, cells), ""
		if s.done.count.Load() > before {
			compacted, mark = compacted+1, "compacted"
		}
		said, _, _ := strings.Cut(t.prompt.Content, "\n")
		if len(said) > 44 {
			said = said[:43] + "…"
		}
		fmt.Fprintf(s.out, "%4d  %s%s %4d %-9s  %s\n", i+1, strings.Repeat("█", full), strings.Repeat("░", cells-full), size, mark, said)
		pause(ctx, s.pause)
	}
	return c, compacted, nil
}
