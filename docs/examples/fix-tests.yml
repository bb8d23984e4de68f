# Has kilogo make a project's tests pass, and keeps the result as a patch. See docs/ci.md.
name: Fix the tests

on:
  workflow_dispatch:
    inputs:
      task:
        description: What kilogo is to do
        default: Make the failing tests pass.

permissions:
  contents: read

jobs:
  fix:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - name: Fetch kilogo
        uses: actions/checkout@v5
        with:
          repository: ${{ vars.KILOGO_REPOSITORY }}
          ref: ${{ vars.KILOGO_COMMIT }}
          path: kilogo
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: kilogo/go.mod
          cache-dependency-path: kilogo/go.sum
      - name: Install it, with the AppArmor profile that gives it the full sandbox
        working-directory: kilogo
        run: |
          make deb
          sudo apt-get install -y ./dist/kilogo_*.deb
          kilogo sandbox check

      - uses: actions/checkout@v5
        with:
          path: project
          persist-credentials: false # or commands could use the token
      - name: Fetch the dependencies, so that commands need no network
        working-directory: project
        run: go mod download
      - name: Do the task
        working-directory: project
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          TASK: ${{ inputs.task }}
        run: |
          kilogo run --auto --model anthropic --check 'go test ./...' --max-steps 60 --max-cost 3 -- "$TASK" </dev/null
          kilogo diff >"$RUNNER_TEMP/fix.patch"
      - uses: actions/upload-artifact@v4
        with:
          name: fix
          path: ${{ runner.temp }}/fix.patch
