version: "2"

run:
  allow-parallel-runners: true

linters:
  default: none
  enable:
    - bodyclose
    - depguard
    - errcheck
    - errorlint
    - govet
    - ineffassign
    - misspell
    - nolintlint
    - revive
    - staticcheck
    - unconvert
    - unparam
    - unused
  settings:
    depguard:
      rules:
        tokens:
          files: ["${base-path}/tokens/**", "!$test"]
          deny:
            - pkg: abridge/
              desc: tokens imports nothing else of abridge
        compact:
          files: ["${base-path}/compact/**", "!$test"]
          list-mode: lax
          allow:
            - abridge/compact
            - abridge/tokens
            - abridge/internal/lru
            - abridge/internal/nocopy
          deny:
            - pkg: abridge/
              desc: of abridge, compact imports only tokens, lru and nocopy
            - pkg: net/http
              desc: HTTP belongs in proxy
            - pkg: golang.org/x/net/http
              desc: HTTP belongs in proxy
            - pkg: github.com/valyala/fasthttp
              desc: HTTP belongs in proxy
        json:
          files: ["${base-path}/compact/**", "!${base-path}/compact/wire/**", "!${base-path}/compact/internal/jsonscan/**", "!$test"]
          deny: [{pkg: github.com/tidwall, desc: only wire knows a request's JSON}]
        # Each package of the engine, from the bottom up, and those of the engine that it may import.
        bottom:
          files: ["${base-path}/compact/internal/{tuning,text,jsonscan,window}/**", "!$test"]
          list-mode: lax
          deny: &engine [{pkg: abridge/compact, desc: imports run one way; see docs/architecture.md}]
        lexicon:
          files: ["${base-path}/compact/internal/lexicon/**", "!$test"]
          list-mode: lax
          allow: [abridge/compact/internal/text]
          deny: *engine
        wire:
          files: ["${base-path}/compact/wire/**", "!$test"]
          list-mode: lax
          allow: [abridge/compact/internal/text, abridge/compact/internal/jsonscan]
          deny: *engine
        history:
          files: ["${base-path}/compact/internal/history/**", "!$test"]
          list-mode: lax
          allow: [abridge/compact/internal/text, abridge/compact/internal/jsonscan, abridge/compact/wire]
          deny: *engine
        record:
          files: ["${base-path}/compact/internal/record/**", "!$test"]
          list-mode: lax
          allow: [abridge/compact/internal/history]
          deny: *engine
        room:
          files: ["${base-path}/compact/internal/room/**", "!$test"]
          list-mode: lax
          allow: [abridge/compact/internal/history]
          deny: *engine
        restraint:
          files: ["${base-path}/compact/internal/restraint/**", "!$test"]
          list-mode: lax
          allow: [abridge/compact/internal/history, abridge/compact/internal/record]
          deny: *engine
        recall:
          files: ["${base-path}/compact/internal/recall/**", "!$test"]
          list-mode: lax
          allow: [abridge/compact/internal/lexicon, abridge/compact/internal/history, abridge/compact/internal/text, abridge/compact/internal/jsonscan, abridge/compact/wire, abridge/compact/internal/tuning]
          deny: *engine
        summary:
          files: ["${base-path}/compact/internal/summary/**", "!$test"]
          list-mode: lax
          allow: [abridge/compact/internal/lexicon, abridge/compact/internal/history, abridge/compact/internal/text, abridge/compact/internal/jsonscan, abridge/compact/wire, abridge/compact/internal/tuning]
          deny: *engine
        notes:
          files: ["${base-path}/compact/internal/notes/**", "!$test"]
          list-mode: lax
          allow: [abridge/compact/internal/lexicon, abridge/compact/internal/recall, abridge/compact/internal/history, abridge/compact/internal/summary, abridge/compact/internal/text, abridge/compact/wire, abridge/compact/internal/tuning]
          deny: *engine
        checkpoint:
          files: ["${base-path}/compact/internal/checkpoint/**", "!$test"]
          list-mode: lax
          allow: [abridge/compact/internal/history, abridge/compact/internal/summary, abridge/compact/internal/text, abridge/compact/internal/jsonscan, abridge/compact/wire, abridge/compact/internal/tuning]
          deny: *engine
        thin:
          files: ["${base-path}/compact/internal/thin/**", "!$test"]
          list-mode: lax
          allow: [abridge/compact/internal/history, abridge/compact/internal/text, abridge/compact/internal/jsonscan, abridge/compact/wire, abridge/compact/internal/tuning]
          deny: *engine
        plan:
          files: ["${base-path}/compact/internal/plan/**", "!$test"]
          list-mode: lax
          allow: [abridge/compact/internal/checkpoint, abridge/compact/internal/notes, abridge/compact/internal/thin, abridge/compact/internal/summary, abridge/compact/internal/history, abridge/compact/internal/text, abridge/compact/wire, abridge/compact/internal/tuning]
          deny: *engine
    errcheck:
      # Printing, and closing what was only read, leave nothing to do on failure.
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (io.ReadCloser).Close
    nolintlint:
      require-explanation: true
      require-specific: true

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
