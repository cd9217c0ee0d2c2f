package e2e

import (
	"bufio"
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// pi's /compact sends all of its history as one message, which abridge has let grow past the window.
func TestRealAgentsPiCompactsOnRequest(t *testing.T) {
	modules, binary := agentModules(t), Build(t)
	eachAgent(t, modules, []agent{piAgent}, func(l *loop, s *session) {
		t, proxy := l.t, Start(l.t, binary, l.BaseURL)
		require.NoError(t, l.play(s.at(proxy.BaseURL)))
		l.mu.Lock()
		l.mayCompact = true
		l.mu.Unlock()

		cmd := s.prepare(append(piWith(s), "--continue", "--mode", "rpc"))
		in, err := cmd.StdinPipe()
		require.NoError(t, err)
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		fmt.Fprintln(in, `{"type":"compact"}`)
		var response string
		for lines := bufio.NewReader(out); gjson.Get(response, "type").Str != "response"; {
			response, err = lines.ReadString('\n')
			require.NoError(t, err)
		}
		require.NoError(t, in.Close())
		require.NoError(t, cmd.Wait())
		assert.True(t, gjson.Get(response, "success").Bool(), response)

		l.mu.Lock()
		defer l.mu.Unlock()
		require.NotEmpty(t, l.ownCompactionTexts)
		assert.True(t, regexp.MustCompile(`(?s)ZEBRA-7741.*left out to fit.*</conversation>`).MatchString(l.ownCompactionTexts[0]), "the call lacks an end, or the marker")
	})
}
