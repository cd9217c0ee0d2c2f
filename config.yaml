# Every key of abridge, at its default. All are optional: keep only those you change.
# Flags beat ABRIDGE_* variables (ABRIDGE_UPSTREAM_API_KEY), which beat this file.
# Relative paths start from this file's folder. See docs/configuration.md.

listen: 127.0.0.1:8080
tls:                       # set both to serve HTTPS
  cert_file: ""
  key_file: ""

upstream:
  url:                     # /v1/X goes to url/X; unset: OpenAI, or Anthropic for an Anthropic key
  api_key: ""              # empty: each client's own key is passed on
  api_key_file: ""         # or read the key from a file
  headers: {}              # added to each request, e.g. {X-Title: my-app}
  ca_file: ""              # PEM certificates to trust, beside the system's
  key_paths: []            # more paths that api_key is sent to, beside the inference ones
  open_paths: []           # more paths to relay beyond loopback with no client_keys; [/] is all
  overflow_patterns: []    # more refusals for length, e.g. ['at most (?P<limit>\d+) tokens']

client_keys: []            # if set, a client must present one of these
client_keys_file: ""       # more of them, one a line
scope_headers: []          # tell apart users who share a key, e.g. [X-OpenWebUI-User-Id]
scope_headers_only: false  # true: those headers alone name a user, so a key may rotate
allowed_origins: []        # web pages that may call the proxy, e.g. ["http://localhost:3000"]

auto_compact: true         # false: only measure, and compact on request
thresholds:                # shares of the usable window: 0.9 or 90%
  warn: 0.75               # draft a summary in the background
  danger: 0.90             # compact, with that summary
  target: 0.50             # what a compaction aims to leave
  max_tokens: 0            # above 0: treat every window as at most this, where that saves money
  max_messages: 0          # above 0: also compact past this many messages
keep_recent: 10            # messages that stay whole, where there is room

summary:
  mode: model              # or extractive, which calls no model
  model: ""                # empty: the conversation's model
  url: ""                  # empty: the upstream
  api_key: ""              # empty: the chat's key, but only if url is the upstream's origin
  api_key_file: ""
  prompt: ""               # replaces the instruction
  role: auto               # the message that carries the summary: auto, system or user
  wait: 10s                # the longest a request waits; then an extractive summary serves
  timeout: 2m              # for one summary call
  forward_meta: false      # true: summary calls keep "_meta":{"compaction":true}, for a router

recall:                    # quotes dropped passages that match a new question
  enabled: true
  max_tokens: 8000         # and at most a quarter of the window
  tool_output: false       # true: tool results may be quoted too

models: []                 # windows, e.g. [{name: "llama3*", window: 32768}]
                           # and prices in dollars per million tokens, e.g.
                           # [{name: my-model, price: {input: 3, cached: 0.3, cache_write: 3.75, output: 15}}]

store:
  url: ""                  # empty: a file in your data folder; or memory://, file://, redis://, rediss://
  ttl: 720h
  max_size: 256MB

hooks:                     # URLs that receive a JSON POST
  before: ""               # may move the cut
  after: ""                # may replace the summary
  timeout: 2s

limits:
  max_body: 64MB           # of one chat request
  max_in_flight: 0         # of all chat bodies held at once; 0: 35% of the memory limit, or else 1GB
  max_messages: 100000     # in one chat request
  max_summaries: 16        # summary calls at once
  header_timeout: 30s      # for a client to send its headers
  idle_timeout: 10m        # of silence from the upstream or a client
  drain_timeout: 2m        # for open requests to end at shutdown

admin:                     # dashboard, /metrics and /events
  listen: 127.0.0.1:8081   # "" turns it off
  token: ""                # needed beyond loopback; empty: a random one, in a link printed at start-up
  token_file: ""

log:
  level: info              # debug, info, warn or error
  format: json             # or console
