.PHONY: build test race packages e2e lint cross bench

NODE_MODULES := $(patsubst %/package-lock.json,%/node_modules,$(wildcard web/package-lock.json vscode/package-lock.json e2e/*/package-lock.json))
REAL_TESTS := $(sort $(dir $(shell grep -rl --include='*_test.go' --exclude-dir=node_modules --exclude-dir=vscode '^//go:build.*e2e' ./e2e)))

# Only tree-sitter needs cgo, which Go leaves out if there is no C compiler. With these tags nothing
# else calls the C library, so that it can be linked statically.
TAGS := netgo,osusergo
STATIC := $(if $(filter linux,$(shell go env GOOS)),-extldflags=-static)

build:
	go build -trimpath -tags $(TAGS) -ldflags='-s -w $(STATIC)' -o bin/kilogo ./cmd/kilogo

# These write to dist/. A target is OS-ARCH or host; docs/install.md has the rest.
.PHONY: binary deb dist
binary deb:
	go run -trimpath -tags $(TAGS) ./packaging/dist $@ $(or $(TARGET),host)

dist:
	go run -trimpath -tags $(TAGS) ./packaging/dist all $(TARGET)

# The pages that come from the code.
.PHONY: docs
docs:
	go run ./packaging/docs

test:
	go test ./...

# The binary that the tests drive gets the race detector too.
race:
	CGO_ENABLED=1 go test -race -tags $(TAGS) -count=1 -timeout 30m ./...

# These need Node 22.
packages: $(NODE_MODULES)

%/node_modules: %/package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund --prefix $*
	touch $@

# The tests with real parts, which fail here instead of skipping. .ci/install has what they need.
e2e: packages
	.ci/real-parts
	KILOGO_TEST_STRICT=1 go test -count=1 -timeout 15m -tags e2e,$(TAGS) $(REAL_TESTS)

# The editor's extension, for each target: dist/kilogo-VERSION-PLATFORM.vsix.
.PHONY: vsix e2e-vscode bench-vscode editor-parts
vsix: vscode/node_modules
	npm run --prefix vscode package -- $(TARGET)

editor-parts: web/node_modules
	.ci/real-parts --editor
	$(MAKE) vsix TARGET=host

e2e-vscode: editor-parts
	npm test --prefix vscode
	KILOGO_TEST_STRICT=1 go test -count=1 -tags e2e,$(TAGS) ./e2e/vscode

bench-vscode: editor-parts
	KILOGO_TEST_STRICT=1 go test -tags e2e,$(TAGS) ./e2e/vscode -run '^$$' -bench . -benchtime 1x

# A cache shared with another checkout would report that checkout's paths, and miss its nolint comments.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/lint
lint: packages
	golangci-lint run --build-tags e2e,$(TAGS) ./...
	shellcheck $(filter-out %.py,$(wildcard .ci/*)) packaging/debian/p*
	actionlint .github/workflows/*.yml docs/examples/*.yml
	go run ./packaging/docs -check
	npm run --prefix web typecheck
	npm run --prefix web lint
	npm run --prefix web check-current

# The platforms that the tests do not run on, and the build without cgo.
cross: export CGO_ENABLED := 0
cross:
	GOOS=darwin GOARCH=arm64 go vet ./cmd/... ./internal/...
	GOOS=windows GOARCH=amd64 go vet ./cmd/... ./internal/...
	GOOS=linux GOARCH=arm64 go vet ./internal/sandbox/... ./internal/index/...

# Linux only. FLAGS=-help lists the choices. It measures a copy, as users have: the linker's own
# output lies differently in the page cache, which changes the start and the resident memory.
.PHONY: compare
compare: build
	install -D bin/kilogo .cache/installed/kilogo
	go run ./bench/compare -kilogo .cache/installed/kilogo $(FLAGS)

bench:
	go test -run '^$$' -bench . -p 1 -timeout 30m ./...
