package provider

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func inSharedWindow(t *testing.T, test func(*testing.T, *SharedWindow)) {
	synctest.Test(t, func(t *testing.T) { test(t, &SharedWindow{size: 10_000, slots: 4}) })
}

func sendChat(s *SharedWindow, prompt int) *Claim {
	c := s.Chat("a")
	c.Send(prompt, 0, true)
	return c
}

// admit returns how long a summary call had to wait, and the context that ends if it gives way.
func admit(t *testing.T, c *Claim) (time.Duration, context.Context) {
	began := time.Now()
	ctx, giveWay := context.WithCancelCause(t.Context())
	require.NoError(t, c.Await(t.Context(), giveWay))
	return time.Since(began), ctx
}

func stream(t *testing.T, c *Claim, events string) {
	_, err := io.Copy(io.Discard, c.Watch(io.NopCloser(strings.NewReader(events))))
	require.NoError(t, err)
}

func TestASummaryCallWaitsUntilALargeChatsClientIsIdle(t *testing.T) {
	for name, end := range map[string]func(*Claim){"streamed": (*Claim).Release, "whole": func(c *Claim) {
		c.Hold()
		synctest.Wait()
		c.Release()
	}} {
		t.Run(name, func(t *testing.T) {
			inSharedWindow(t, func(t *testing.T, s *SharedWindow) {
				first := sendChat(s, 8000)
				go func() {
					time.Sleep(time.Minute)
					end(first)
					time.Sleep(firstPause / 2)
					next := sendChat(s, 8100)
					time.Sleep(time.Minute)
					end(next)
				}()
				waited, _ := admit(t, s.Summary(2000, 500))
				assert.Equal(t, 2*time.Minute+firstPause/2+firstPause, waited)
			})
		})
	}
}

func TestASummaryCallStartsAtOnceBesideAChatThatLeavesRoom(t *testing.T) {
	inSharedWindow(t, func(t *testing.T, s *SharedWindow) {
		sendChat(s, 5000).Release()
		sendChat(s, 5100)
		waited, _ := admit(t, s.Summary(3000, 1000))
		assert.Zero(t, waited)
	})
}

func TestEachCancellationDoublesThePauseUnlessARequestWaits(t *testing.T) {
	inSharedWindow(t, func(t *testing.T, s *SharedWindow) {
		call := s.Summary(3000, 1000)
		for i := range 3 {
			sendChat(s, 8000).Release()
			waited, _ := admit(t, call)
			assert.Equal(t, firstPause<<i, waited)
		}
		sendChat(s, 8000).Release()
		s.Chat("a")
		waited, _ := admit(t, call)
		assert.Equal(t, preparation, waited)
	})
}

func TestOnlyAsManySummaryCallsGiveWayAsAChatNeeds(t *testing.T) {
	inSharedWindow(t, func(t *testing.T, s *SharedWindow) {
		_, older := admit(t, s.Summary(3000, 1000))
		_, newer := admit(t, s.Summary(3000, 1000))
		cancelled, others := s.Chat("a").Send(5000, 0, true)
		assert.True(t, cancelled)
		assert.Equal(t, 1, others)
		require.NoError(t, older.Err())
		assert.ErrorIs(t, context.Cause(newer), ErrGaveWay)
	})
}

func TestSummaryCallsLeaveAChatASlot(t *testing.T) {
	inSharedWindow(t, func(t *testing.T, s *SharedWindow) {
		for range s.slots {
			admit(t, s.Summary(10, 10))
		}
		cancelled, _ := s.Chat("a").Send(10, 0, true)
		assert.True(t, cancelled)
	})
}

func TestAChatIsLeftRoomForItsReply(t *testing.T) {
	for name, c := range map[string]struct {
		outputCap, sends   int
		streamed, givesWay bool
	}{
		"a stream, which is watched": {32_000, 1, true, false},
		"a whole reply":              {0, 1, false, true},
		"a whole, short reply":       {100, 1, false, false},
		"a chat that is sent again":  {100, 2, true, true},
	} {
		inSharedWindow(t, func(t *testing.T, s *SharedWindow) {
			_, call := admit(t, s.Summary(3000, 1000))
			chat := s.Chat("a")
			for range c.sends {
				chat.Send(5000, c.outputCap, c.streamed)
			}
			assert.Equal(t, c.givesWay, call.Err() != nil, name)
		})
	}
}

func TestASummaryCallThatOutgrowsItsRoomGivesWayAndAsksForMore(t *testing.T) {
	for _, events := range []string{strings.Repeat("data: {}\n\n", 2000), `data: {"prompt_progress":{"total":4000}}`} {
		inSharedWindow(t, func(t *testing.T, s *SharedWindow) {
			chat, call := sendChat(s, 5000), s.Summary(3000, 1000)
			_, ctx := admit(t, call)
			stream(t, call, events)
			require.ErrorIs(t, context.Cause(ctx), ErrGaveWay)

			time.AfterFunc(time.Hour, chat.Release)
			waited, ctx := admit(t, call)
			assert.Greater(t, waited, time.Hour)
			stream(t, call, strings.Repeat("data: {}\n\n", 20_000))
			assert.NoError(t, ctx.Err(), "alone, it is in nobody's way")
		})
	}
}

func TestAStarvedSummaryCallIsToldOfRoomThatIsWorthShrinkingTo(t *testing.T) {
	inSharedWindow(t, func(t *testing.T, s *SharedWindow) {
		call, began := s.Summary(3000, 1000), time.Now()
		go func() {
			for _, prompt := range append(slices.Repeat([]int{8500}, 2*starvation), 6400) {
				chat := sendChat(s, prompt)
				time.Sleep(time.Minute)
				chat.Release()
			}
		}()
		synctest.Wait()
		assert.Equal(t, &CrampedError{10_000 - 6600 - headroom}, call.Await(t.Context(), nil))
		assert.Equal(t, (2*starvation+1)*time.Minute, time.Since(began))
	})
}

func TestAWaitForRoomEndsWithItsContext(t *testing.T) {
	inSharedWindow(t, func(t *testing.T, s *SharedWindow) {
		sendChat(s, 9000)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		assert.ErrorIs(t, s.Summary(3000, 1000).Await(ctx, nil), context.DeadlineExceeded)
	})
}

// chatter sends chats of these sizes, each of which takes a minute, with no pause between them.
func chatter(s *SharedWindow, conversation string, prompts []int) {
	go func() {
		for _, prompt := range prompts {
			chat := s.Chat(conversation)
			chat.Send(prompt, 0, true)
			time.Sleep(time.Minute)
			chat.Release()
		}
	}()
	synctest.Wait()
}

func TestASequelOutwaitsItsOwnChatAndStillGivesWayToIt(t *testing.T) {
	inSharedWindow(t, func(t *testing.T, s *SharedWindow) {
		call := s.Sequel("a", 6000, 6200, 1000)
		for tries := range 2 {
			chatter(s, "a", slices.Repeat([]int{7000}, 2*starvation))
			waited, ctx := admit(t, call)
			assert.Equal(t, 2*starvation*time.Minute+firstPause<<tries, waited)
			sendChat(s, 7000).Release()
			assert.ErrorIs(t, context.Cause(ctx), ErrGaveWay)
		}
	})
}

func TestASequelIsGivenUpForAChatThatDoesNotKeepItsPrompt(t *testing.T) {
	for conversation, prompt := range map[string]int{"a": 4000, "a stranger": 7000} {
		inSharedWindow(t, func(t *testing.T, s *SharedWindow) {
			call := s.Sequel("a", 6000, 6200, 1000)
			admit(t, call)
			s.Chat(conversation).Send(prompt, 0, true)
			var cramped *CrampedError
			assert.ErrorAs(t, call.Await(t.Context(), nil), &cramped, conversation)
		})
	}
}

func TestASequelThatStrangersStarveIsGivenUp(t *testing.T) {
	inSharedWindow(t, func(t *testing.T, s *SharedWindow) {
		call, began := s.Sequel("a", 6000, 6200, 1000), time.Now()
		chatter(s, "a stranger", slices.Repeat([]int{9000}, starvation))
		var cramped *CrampedError
		assert.ErrorAs(t, call.Await(t.Context(), nil), &cramped)
		assert.Equal(t, starvation*time.Minute, time.Since(began))
	})
}
