version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    # The layers of docs/architecture.md.
    depguard:
      rules:
        front-ends:
          files: ["**/internal/headless/**", "**/internal/tui/**", "**/internal/server/**", "**/internal/acp/**", "**/internal/remote/**", "!$test"]
          list-mode: lax
          allow: [kilogo/internal/api, kilogo/internal/term, kilogo/internal/markup, kilogo/internal/i18n, kilogo/internal/programs, kilogo/internal/subtree, kilogo/internal/headless, kilogo/internal/tui, kilogo/internal/server, kilogo/internal/acp]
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
            - {pkg: kilogo/internal/rest, desc: a tool acts through workspace}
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
    # The ways out of the process. The exclusions below list all that may take them.
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^(exec\.(Command|CommandContext|LookPath)|os\.StartProcess|(syscall|unix)\.(Exec|ForkExec|StartProcess))$', msg: "start a program through workspace, or else programs.Outside"}
        - {pattern: '^(net\.(Dial.*|Listen(Config|IP|Packet|TCP|UDP|Unix|Unixgram)?)|tls\.Dial.*|http\.(Transport|DefaultTransport|DefaultClient|Get|Head|Post|PostForm|ListenAndServe.*))$', msg: "connect through the sandbox, or else with rest.NewClient"}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path: '_test\.go$|^(bench|e2e|packaging)/|^internal/(testenv|llmtest|sandbox)/'}
      - {linters: [forbidigo], text: use of `Transport`} # a client's field, not the type
      - {linters: [forbidigo], text: start a program, path: '^internal/(programs/|catalog/generate/|index/outline/worker|tui/screen/system_unix)'}
      - {linters: [forbidigo], text: connect through, path: '^internal/(egress/|confine/|rest/client|remote/client|auth/callback/|cli/serve_listen|cli/sandbox\.go)'}
    paths: [node_modules]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
