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
          deny:
            - pkg: abridge/
              desc: of abridge, compact imports only tokens
            - pkg: net/http
              desc: HTTP belongs in proxy
            - pkg: golang.org/x/net/http
              desc: HTTP belongs in proxy
            - pkg: github.com/valyala/fasthttp
              desc: HTTP belongs in proxy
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
