package compact_test

import (
	"slices"
	"strings"
	"testing"
)

// BenchmarkFirstRequest compacts a history never seen before. The time should
// grow in line with its size, whatever its shape.
func BenchmarkFirstRequest(b *testing.B) {
	const huge = 20 << 20
	repeated := func(item string, n int) []string { return slices.Repeat([]string{item}, n) }
	for name, write := range map[string]func(*chat){
		"5 MB of chat": func(c *chat) { c.grow(1_400_000) },
		"10,000 results": func(c *chat) {
			c.add(user("Go."), calls(repeated("a", 10_000)...)).add(repeated(result("a", c.filler(100)), 10_000)...)
		},
		"a late first user": func(c *chat) {
			c.add(repeated(assistant("Hello."), 40_000)...).add(repeated(user("Hi there."), 40_000)...)
		},
		"100,000 parts": func(c *chat) {
			c.add(parts("user", repeated(textPart("a b"), 100_000)...), assistant("Yes."), user("Go on."))
		},
		"100,000 pins": func(c *chat) {
			c.add(user(strings.Repeat("<pin>a b</pin>", 100_000)), assistant("Yes."), user("Go on."))
		},
		"a 20 MB result":   func(c *chat) { c.add(user("Go.")).round(strings.Repeat("x7Qz", huge/4)) },
		"a 20 MB question": func(c *chat) { c.grow(200_000).add(user(strings.Repeat("word ", huge/5))) },
		"a 20 MB line":     func(c *chat) { c.add(user(strings.Repeat("word ", huge/5)), assistant("Yes."), user("Go on.")) },
		"2 MB of lines":    func(c *chat) { c.add(user(strings.Repeat("a\n", 1<<20)), assistant("Yes."), user("Go on.")) },
	} {
		b.Run(name, func(b *testing.B) {
			c := newChat(b)
			c.Window.Total = 128_000
			c.withModel()
			write(c)
			body := []byte(c.body())
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				turn := c.restart(nil).engine.Prepare(ctx, c.parse(body))
				turn.Body()
				turn.Finish()
			}
		})
	}
}
