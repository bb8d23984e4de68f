version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    # The layers of docs/architecture.md.
    depguard:
      rules:
        front-ends:
          files: ["**/internal/headless/**", "**/internal/tui/**", "**/internal/server/**", "**/internal/acp/**", "**/internal/remote/**", "!$test"]
          list-mode: lax
          allow: [kilogo/internal/api, kilogo/internal/term, kilogo/internal/i18n, kilogo/internal/programs, kilogo/internal/subtree, kilogo/internal/headless, kilogo/internal/tui, kilogo/internal/server, kilogo/internal/acp]
          deny:
            - {pkg: kilogo/, desc: a front end knows only api}
        below-the-engine:
          files: ["**/internal/**", "!**/internal/cli/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: kilogo/internal/cli$, desc: only main knows cli}
            - {pkg: kilogo/internal/engine, desc: only cli knows the engine}
            - {pkg: kilogo/internal/headless$, desc: only cli knows the front ends}
            - {pkg: kilogo/internal/tui$, desc: only cli knows the front ends}
            - {pkg: kilogo/internal/server$, desc: only cli knows the front ends}
            - {pkg: kilogo/internal/remote, desc: only cli knows the server's client}
            - {pkg: kilogo/internal/acp$, desc: only cli knows the front ends}
        loop:
          files: ["**/internal/agent/**", "**/internal/compact/**", "!$test"]
          allow: [$gostd, kilogo/internal/llm, kilogo/internal/tool$]
        tools:
          files: ["**/internal/tools/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: os$, desc: a tool acts through workspace}
            - {pkg: os/exec, desc: a tool acts through workspace}
            - {pkg: net$, desc: a tool acts through workspace}
            - {pkg: net/http, desc: a tool acts through workspace}
            - {pkg: kilogo/internal/conversation, desc: a tool does not know the conversation}
            - {pkg: kilogo/internal/session, desc: a tool does not know the conversation}
        foundations:
          files: ["**/internal/api/**", "**/internal/llm/**", "**/internal/tool/**", "**/internal/policy/**", "**/internal/sandbox/**", "**/internal/egress/**", "**/internal/config/**", "**/internal/secret/**", "**/internal/edit/**", "**/internal/clip/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: kilogo/internal/agent, desc: imports point down}
            - {pkg: kilogo/internal/conversation, desc: imports point down}
            - {pkg: kilogo/internal/tools/, desc: imports point down}
            - {pkg: kilogo/internal/session, desc: imports point down}
            - {pkg: kilogo/internal/checkpoint, desc: imports point down}
            - {pkg: kilogo/internal/workspace, desc: imports point down}
            - {pkg: kilogo/internal/confine, desc: imports point down}
            - {pkg: kilogo/internal/provider, desc: imports point down}
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
