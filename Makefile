.PHONY: build test e2e lint cross bench

build:
	CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o bin/kilogo ./cmd/kilogo

test:
	go test ./...

# The tests with real parts, which fail here instead of skipping.
e2e:
	.ci/real-parts
	KILOGO_TEST_STRICT=1 go test -count=1 -p 1 -timeout 15m -tags e2e ./e2e/...

lint:
	golangci-lint run --build-tags e2e ./...

# The platforms that the tests do not run on.
cross:
	GOOS=darwin GOARCH=arm64 go vet ./...
	GOOS=windows GOARCH=amd64 go vet ./...
	GOOS=linux GOARCH=arm64 go vet ./internal/sandbox/...

bench:
	go test -run '^$$' -bench . -p 1 -timeout 30m ./...
