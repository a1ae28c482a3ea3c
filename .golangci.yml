version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - misspell
    - nolintlint
    - rowserrcheck
    - unconvert
    - usestdlibvars
  settings:
    depguard:
      rules:
        core-is-pure:
          files: ["**/core/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/earshot-mcp/earshot/core]
          deny:
            - { pkg: net/http, desc: core does no I/O }
            - { pkg: net$, desc: core does no I/O }
            - { pkg: os, desc: core does no I/O }
            - { pkg: syscall, desc: core does no I/O }
            - { pkg: database/sql, desc: core does no I/O }
            - { pkg: crypto/rand, desc: randomness is passed in }
            - { pkg: math/rand, desc: randomness is passed in }
        core-imports-no-sibling:
          files: ["**/core/**"]
          list-mode: lax
          allow: [github.com/earshot-mcp/earshot/core]
          deny: [{ pkg: github.com/earshot-mcp/earshot, desc: core imports no sibling }]
        discord-stands-alone:
          files: ["**/adapters/discord/**"]
          list-mode: lax
          allow: [github.com/earshot-mcp/earshot/adapters/discord]
          deny: &other-adapters
            - { pkg: github.com/earshot-mcp/earshot/adapters, desc: no adapter imports another }
            - { pkg: github.com/earshot-mcp/earshot/apps, desc: apps wire adapters }
        agent-stands-alone:
          files: ["**/adapters/agent/**"]
          list-mode: lax
          allow: [github.com/earshot-mcp/earshot/adapters/agent]
          deny: *other-adapters
        mcp-stands-alone:
          files: ["**/adapters/mcp/**"]
          list-mode: lax
          allow: [github.com/earshot-mcp/earshot/adapters/mcp]
          deny: *other-adapters
        oauth-stands-alone:
          files: ["**/adapters/oauth/**"]
          list-mode: lax
          allow: [github.com/earshot-mcp/earshot/adapters/oauth]
          deny: *other-adapters
        postgres-stands-alone:
          files: ["**/adapters/postgres/**"]
          list-mode: lax
          allow: [github.com/earshot-mcp/earshot/adapters/postgres]
          deny: *other-adapters
        socket-stands-alone:
          files: ["**/adapters/socket/**"]
          list-mode: lax
          allow: [github.com/earshot-mcp/earshot/adapters/socket]
          deny: *other-adapters
        sqlite-stands-alone:
          files: ["**/adapters/sqlite/**"]
          list-mode: lax
          allow: [github.com/earshot-mcp/earshot/adapters/sqlite]
          deny: *other-adapters
        webhook-stands-alone:
          files: ["**/adapters/webhook/**"]
          list-mode: lax
          allow: [github.com/earshot-mcp/earshot/adapters/webhook]
          deny: *other-adapters
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: time is passed in; use a clock.Clock
        - pattern: ^context\.With(Timeout|Deadline)(Cause)?$
          msg: time is passed in; use clock.WithTimeout
  exclusions:
    presets: [std-error-handling]
    rules:
      - { linters: [forbidigo], path-except: ^core/ }
      - { linters: [forbidigo], path: (_test\.go|core/clock/system\.go)$ }
      - { linters: [depguard], path: core/internal/random/system\.go$ }
      - { linters: [bodyclose], path: _test\.go$ }

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
