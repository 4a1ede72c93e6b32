LINT_VERSION := v2.15.0
LINT := .cache/golangci-lint-$(LINT_VERSION)/golangci-lint

# These packages start no goroutines, so the race detector would only slow their tests down.
SEQUENTIAL := /(vector|internal/(sql|expr|function|text|format))(/|$$)

.PHONY: build test lint bench compiler

build:
	CGO_ENABLED=0 go build -o bin/reprise ./cmd/reprise

test: compiler
	CGO_ENABLED=0 go test ./...
	CGO_ENABLED=1 go test -race -short $$(go list ./... | grep -Ev '$(SEQUENTIAL)')
	CGO_ENABLED=1 go -C oracle test ./...

lint: compiler $(LINT)
	CGO_ENABLED=0 go vet ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go vet ./...
	CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go vet ./...
	CGO_ENABLED=1 go -C oracle vet ./...
	$(LINT) run ./...
	cd oracle && CGO_ENABLED=1 ../$(LINT) run ./...

# For example: make bench ARGS='-rows 1000000 -runs 3 -schema nested -shape filter'
bench: build compiler
	CGO_ENABLED=1 go -C oracle build -o ../bin/bench ./bench
	bin/bench $(ARGS)

# DuckDB and the race detector need a C compiler. Reprise itself does not.
compiler:
	@.ci/ensure-compiler

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
