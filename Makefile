LINT_VERSION := v2.15.0
LINT := .cache/golangci-lint-$(LINT_VERSION)/golangci-lint

# These drive the engine's goroutines from end to end. `make race` takes all that have any, which is too slow for each change.
RACED := ./connector/file ./internal/effect ./tests ./tests/effects ./tests/embed ./tests/formats
# These start no goroutines, or test the binary from outside, where the race detector does not see.
UNRACED := /(vector|internal/(sql|expr|function|text|format)|tests/(browser|limits|servers))(/|$$)
# These have code that depends on the system or the processor.
PORTED := ./connector/file ./internal/disk ./internal/format/csv ./internal/format/json ./internal/operator/order ./internal/store ./internal/text
# These start first, so that none is left to run alone at the end.
LONGEST := ./tests/crash ./tests/servers/restart ./tests/servers/sink
# These mostly wait for a server, so they run only once, under the race detector.
CLIENTS := /(connector/(kafka|postgres)|tests/contract)(/|$$)

# Tests that need Kafka or PostgreSQL have a tag. Pebble's keeps a build with cgo from compiling zstd's C, which is slow and unused.
TAGS := -tags servers,pebblegozstd
# Tests and linters make much garbage, and have memory to spare. tests/limits and the Python tests keep the command's own pacing.
ROOMY := GOGC=300
# The test cache sees neither a server nor the binary. `make lint` does the vetting.
# Some tests mostly wait, so more packages run at a time than a small machine has cores.
TEST := test $(TAGS) -count=1 -p 3 -vet=off
PACKAGES := go list -tags servers ./... | grep -v /tests/endurance
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.PHONY: build dist dist-check manual-check test test-on-servers test-python soak endurance race lint lint-go lint-python bench bench-peers compiler

build:
	CGO_ENABLED=0 go build -o bin/reprise ./cmd/reprise

# For example: make dist PLATFORMS=linux/arm64
dist:
	go run ./scripts/dist $(PLATFORMS)

# With these flags, what dist has compiled serves again. For example: make dist-check ARGS='-run Floats'
dist-check: dist
	CGO_ENABLED=0 go test -trimpath -gcflags=all=-dwarf=false -tags dist -count=1 -timeout 1h ./tests/dist $(ARGS)

# The manual's commands that are too slow for each change. For example: make manual-check ARGS='-run Machine'
manual-check: compiler
	go test -tags dist -count=1 -timeout 1h ./tests/manual -run 'CommandsIn' $(ARGS)

# The browser is installed first, since apt takes one caller at a time and tests run side by side.
test: compiler
	scripts/services chromium
	scripts/services with $(MAKE) --no-print-directory test-on-servers

test-on-servers:
	CGO_ENABLED=0 $(ROOMY) go $(TEST) $(LONGEST) $$($(PACKAGES) | grep -Ev '$(CLIENTS)')
	$(MAKE) --no-print-directory test-python
	CGO_ENABLED=1 $(ROOMY) go $(TEST) -race $$($(PACKAGES) | grep -E '$(CLIENTS)')
	CGO_ENABLED=1 $(ROOMY) go $(TEST) -race -short $(RACED)
	CGO_ENABLED=1 $(ROOMY) go -C oracle $(TEST) ./outage ./shards ./...

# For example: make test-python ARGS='-k types'
test-python:
	scripts/python install
	scripts/services with scripts/python run pytest -q $(ARGS)

# One pipeline on servers of its own, through kills and corrections. It needs Linux. For example: make endurance LENGTH=2h
LENGTH := 30m
endurance:
	CGO_ENABLED=0 go $(TEST) -timeout 0 -v ./tests/endurance -length $(LENGTH) $(ARGS)

lint: lint-go lint-python

lint-go: compiler $(LINT)
	CGO_ENABLED=0 $(ROOMY) go vet $(TAGS) ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 $(ROOMY) go vet -gcflags='all=-N -l -dwarf=false' $(PORTED)
	CGO_ENABLED=1 $(ROOMY) go -C oracle vet $(TAGS) ./...
	CGO_ENABLED=0 $(ROOMY) $(LINT) run ./...
	cd oracle && CGO_ENABLED=1 $(ROOMY) ../$(LINT) run ./...

lint-python:
	scripts/python run ruff check
	scripts/python run ruff format --check
	scripts/python run mypy

# For example: make bench ARGS='-rows 1000000 -runs 3 -schema nested -shape filter'
bench: build compiler
	CGO_ENABLED=1 go -C oracle build $(TAGS) -o ../bin/bench ./bench
	CGO_ENABLED=0 go -C oracle build -o ../bin/embedded ./bench/embedded
	scripts/python install
	bin/bench $(ARGS)

# For example: make bench-peers ARGS='-peer flink -suite kafka-4 -shape filter,join'
bench-peers: build compiler
	CGO_ENABLED=1 go -C oracle build $(TAGS) -o ../bin/bench ./bench
	bin/bench peers $(ARGS)

# For example: make soak SEEDS=500
SEEDS := 10000
soak:
	CGO_ENABLED=0 $(ROOMY) REPRISE_SEEDS=$(SEEDS) go test -count=1 -timeout 0 -run '^TestSimulation$$' ./tests/correction
	CGO_ENABLED=0 $(ROOMY) go test -tags soak -count=1 -timeout 0 -v ./tests/mutants

race: compiler
	CGO_ENABLED=1 scripts/services with go $(TEST) -race -short $$($(PACKAGES) | grep -Ev '$(UNRACED)')

# DuckDB and the race detector need a C compiler. Reprise itself does not.
compiler:
	@.ci/ensure-compiler

$(LINT):
	CGO_ENABLED=0 GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
