package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "abridge/internal/providertest"
)

// puppetFlag makes the test binary a client that does what each line of its input says, and answers with a line.
const puppetFlag = "--puppet"

func runPuppet() {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		verb, rest, _ := strings.Cut(lines.Text(), " ")
		number, _ := strconv.Atoi(rest)
		switch verb {
		case "chat":
			fmt.Println(puppetChat(os.Getenv("OPENAI_BASE_URL")+"/chat/completions", pt.Chat, number, "Authorization", "Bearer for-openai"))
		case "message":
			fmt.Println(puppetChat(os.Getenv("ANTHROPIC_BASE_URL")+"/v1/messages", pt.Messages, number, "X-Api-Key", "for-anthropic", "Anthropic-Version", "2023-06-01"))
		case "pid":
			fmt.Println(os.Getpid())
		case "signal":
			fmt.Println(<-signals)
		case "unguard":
			signal.Reset()
			fmt.Println("unguarded")
		case "exit":
			os.Exit(number)
		}
	}
	os.Exit(0)
}

// puppetChat sends a history of so many turns, and returns the reply's status and what was done to it.
func puppetChat(url string, f pt.Format, turns int, headers ...string) string {
	request := pt.Request{Model: sdkModel, MaxTokens: 100}
	for i := range turns {
		request.Messages = append(request.Messages, pt.User(pt.Text(i, 10)), pt.Assistant(pt.Answer))
	}
	request.Messages = append(request.Messages, pt.User("Go on."))
	reply, err := open(url, request.In(f), headers...)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	_, _ = io.Copy(io.Discard, reply.Body)
	return fmt.Sprint(reply.StatusCode, " ", reply.Header.Get("X-Compaction"))
}

// user has a home, and a stand-in for each vendor in the environment.
type user struct {
	t                 *testing.T
	binary, home      string
	openAI, anthropic *pt.Provider
}

func newUser(t *testing.T, binary string) *user {
	options := pt.Options{Window: 4096, Record: true}
	return &user{t, binary, t.TempDir(), pt.Start(t, options), pt.Start(t, options)}
}

// run is `abridge run` with these arguments.
func (u *user) run(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), u.binary, append([]string{"run"}, args...)...)
	cmd.Dir = u.home
	cmd.Env = append(environWithout("ABRIDGE_"), "XDG_DATA_HOME="+u.home, "OPENAI_BASE_URL="+u.openAI.BaseURL, "ANTHROPIC_BASE_URL="+u.anthropic.URL,
		"ANTHROPIC_API_KEY=for-anthropic", "OPENAI_API_KEY=for-openai")
	return cmd
}

func (u *user) runPuppet(args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(u.t, err)
	return u.run(slices.Concat(args, []string{"--", self, puppetFlag})...)
}

// puppet is such a client, running.
type puppet struct {
	t      *testing.T
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Scanner
	stderr strings.Builder
	pid    int
}

func startPuppet(t *testing.T, cmd *exec.Cmd) *puppet {
	p := &puppet{t: t, cmd: cmd}
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	p.in, err = cmd.StdinPipe()
	require.NoError(t, err)
	p.out, cmd.Stderr = bufio.NewScanner(out), &p.stderr
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { p.end() })
	p.pid, err = strconv.Atoi(p.do("pid"))
	require.NoError(t, err)
	return p
}

func (p *puppet) do(line string) string {
	fmt.Fprintln(p.in, line)
	p.out.Scan()
	return p.out.Text()
}

// end returns what abridge has said.
func (p *puppet) end() string {
	_ = p.in.Close()
	_ = p.cmd.Wait() // the tests read cmd.ProcessState
	return p.stderr.String()
}

func keysSeen(p *pt.Provider) (keys []string) {
	for _, c := range p.Calls(func(*pt.Call) bool { return true }) {
		keys = append(keys, c.HTTP.Header.Get("Authorization")+c.HTTP.Header.Get("X-Api-Key"))
	}
	return slices.Compact(keys)
}

func TestRun(t *testing.T) {
	binary := Build(t)
	for name, test := range map[string]func(*testing.T, *user){
		"keeps each key with its provider":   runKeepsKeysApart,
		"ignores the folder's config":        runIgnoresTheFoldersConfig,
		"shares summaries with other runs":   runSharesSummaries,
		"compacts once when nested":          runCompactsOnceWhenNested,
		"passes on the status":               runPassesOnTheStatus,
		"says why a command did not start":   runSaysWhyItDidNotStart,
		"works with no folder for its files": runWorksWithNoDataFolder,
	} {
		t.Run(name, func(t *testing.T) { test(t, newUser(t, binary)) })
	}
}

func runKeepsKeysApart(t *testing.T, u *user) {
	p := startPuppet(t, u.runPuppet())
	assert.Equal(t, "200 new", p.do("chat 60"))
	assert.Equal(t, "200 new", p.do("message 60"))
	assert.Regexp(t, `^abridge: 2 chat requests to 127\S+ and 127\S+, 2 compactions, \d+ summary calls?\.\n`+
		`abridge: [\d,]+ prompt tokens forwarded for about [\d,]+ sent\. Log: .*run\.log\n$`, p.end())
	assert.Equal(t, []string{"Bearer for-openai"}, keysSeen(u.openAI))
	assert.Equal(t, []string{"for-anthropic"}, keysSeen(u.anthropic))
	log, err := os.ReadFile(filepath.Join(u.home, "abridge", "run.log"))
	require.NoError(t, err)
	assert.Contains(t, string(log), "compaction done")
}

func runIgnoresTheFoldersConfig(t *testing.T, u *user) {
	other := pt.Start(t, pt.Options{Record: true})
	require.NoError(t, os.WriteFile(filepath.Join(u.home, "config.yaml"), []byte("upstream: {url: "+other.BaseURL+"}"), 0o600))
	assert.Equal(t, "200 none", startPuppet(t, u.runPuppet()).do("chat 0"))
	assert.Empty(t, keysSeen(other))

	for i, flag := range []string{"--config=config.yaml", "--upstream=" + other.URL} {
		p := startPuppet(t, u.runPuppet(flag))
		p.do("chat 0")
		p.do("message 0")
		assert.Len(t, other.Chats(), i+1)
	}
	assert.Equal(t, []string{"Bearer for-openai"}, keysSeen(other))
}

func runSharesSummaries(t *testing.T, u *user) {
	first, beside := startPuppet(t, u.runPuppet()), startPuppet(t, u.runPuppet())
	require.Equal(t, "200 new", first.do("chat 60"))
	first.end()
	assert.Equal(t, "200 reused", beside.do("chat 60"))
	assert.Equal(t, "200 reused", startPuppet(t, u.runPuppet()).do("chat 60"))
	chats := u.openAI.Chats()
	assert.Equal(t, chats[len(chats)-3].Messages, chats[len(chats)-1].Messages)
}

func runCompactsOnceWhenNested(t *testing.T, u *user) {
	p := startPuppet(t, u.runPuppet("--", u.binary, "run"))
	assert.Equal(t, "200 new", p.do("chat 60"))
	assert.Regexp(t, `(?s) 1 compaction,.* 0 compactions, 0 summary calls`, p.end())
	assert.Equal(t, []string{"Bearer for-openai"}, keysSeen(u.openAI))
}

func runPassesOnTheStatus(t *testing.T, u *user) {
	p := startPuppet(t, u.runPuppet())
	p.do("exit 42")
	assert.Regexp(t, `^abridge: no chat request came through.*\nabridge: .* directly\. Log: .*\n$`, p.end())
	assert.Equal(t, 42, p.cmd.ProcessState.ExitCode())
}

func runSaysWhyItDidNotStart(t *testing.T, u *user) {
	for _, test := range []struct {
		args   []string
		status int
		says   string
	}{
		{nil, 1, "name the client"},
		{[]string{"no-such-client", "--flag"}, 127, "no-such-client: command not found"},
		{[]string{"--upstream", "localhost", "--", u.binary}, 1, "has no scheme"},
	} {
		cmd := u.run(test.args...)
		said, _ := cmd.CombinedOutput()
		assert.Equal(t, test.status, cmd.ProcessState.ExitCode())
		assert.Regexp(t, "^abridge: .*"+test.says+".*\n$", string(said))
	}
}

func runWorksWithNoDataFolder(t *testing.T, u *user) {
	require.NoError(t, os.WriteFile(filepath.Join(u.home, "abridge"), nil, 0o600))
	p := startPuppet(t, u.runPuppet())
	assert.Equal(t, "200 new", p.do("chat 60"))
	assert.Contains(t, p.end(), "summaries will not outlast this run")
}

// BenchmarkRunStart times a run of a client that ends at once.
func BenchmarkRunStart(b *testing.B) {
	binary, home := Build(b), b.TempDir()
	for b.Loop() {
		cmd := exec.Command(binary, "run", "--upstream", "http://"+FreeAddress(b), "--", binary, "version")
		cmd.Env = []string{"XDG_DATA_HOME=" + home}
		require.NoError(b, cmd.Run())
	}
}
