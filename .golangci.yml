version: "2"
run:
  build-tags: [agents, stack]
linters:
  default: standard
  enable: [errorlint, gocritic, lll, misspell, modernize, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    lll:
      line-length: 120
    errcheck:
      exclude-functions:
        - (io.Closer).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/stagebar/stagebar]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
