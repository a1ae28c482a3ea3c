MODULES := $(shell go list -m -f '{{.Dir}}')
VERSION ?= $(shell git describe --tags --match 'v*' --always --dirty 2>/dev/null || echo dev)
BUILD   := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X $(shell cd apps/internal && GOWORK=off go list -m)/program.version=$(VERSION)'
# With the settings of BUILD, other targets reuse its compiled packages. SQLite alone takes a minute.
PURE    := CGO_ENABLED=0 GOFLAGS='$(GOFLAGS) -trimpath'
# The race detector needs a C compiler.
RACE    := $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v "$$(go env CC)" >/dev/null && echo -race)
BINDIR  ?= $(if $(PREFIX),$(PREFIX)/bin,$(or $(shell go env GOBIN),$(shell go env GOPATH)/bin))
LINTER  ?= $(or $(wildcard $(CURDIR)/.tools/bin/golangci-lint),golangci-lint)
INTEROP := contracts/acceptance/interop
# The commit whose Go API and migrations every later one must keep.
RELEASED        := 09cb83c414aa544e23b6e11767a500b3a28abf5f
APIDIFF_VERSION := v0.0.0-20261121134650-e1094eeca1b5
APIDIFF         := .tools/apidiff-$(APIDIFF_VERSION)/apidiff

.PHONY: fuzz build examples demo run install dist quick test interop agents bench soak chaos simulate lint compatible tidy clean

build:
	$(BUILD) -o bin/earshot ./apps/earshot
	$(BUILD) -o bin/earshot-worker ./apps/worker
	$(BUILD) -o bin/earshot-server ./apps/server
	$(BUILD) -o bin/listen ./apps/listen

examples:
	$(BUILD) -o bin/ ./apps/listen ./docs/examples/...

# ARGS can name your own agent: make demo ARGS="-acp 'gemini --acp' -dir $HOME/project"
demo:
	@$(BUILD) -o bin/demo ./apps/demo
	@exec bin/demo $(value ARGS)

run: build
	@exec bin/earshot up $(ARGS)

install: build
	install -d "$(DESTDIR)$(BINDIR)"
	install bin/earshot bin/earshot-worker bin/earshot-server "$(DESTDIR)$(BINDIR)"
	install bin/listen "$(DESTDIR)$(BINDIR)/earshot-listen"

# PLATFORMS picks fewer: make dist PLATFORMS='linux/amd64 darwin/arm64'
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
DIST      ?= dist
dist:
	@BUILD="$(BUILD)" VERSION='$(VERSION)' DIST='$(DIST)' scripts/dist.sh $(PLATFORMS)

# The tests that need neither our programs nor Postgres, without the race detector.
quick:
	@$(PURE) go test -short -vet=off -count=1 -parallel 8 \
		$$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' work | grep -Ev '/(contracts/acceptance|apps/demo|scripts/bench|postgres|postgrestest)$$')

# Vetting is left to make lint. Under the race detector the packages of the second line run only some of their seeds.
test:
	go test $(RACE) -vet=off -count=1 -parallel 8 work
	$(if $(RACE),$(PURE) go test -vet=off -count=1 ./contracts/simulation ./core/runner ./core/internal/markdown)
	go test $(RACE) -vet=off -count=1 -parallel 8 ./contracts/acceptance -store postgres
	@go run $(RACE) ./adapters/postgres/postgrestest/notice

interop: $(INTEROP)/node_modules/.package-lock.json
	$(PURE) go test ./contracts/acceptance -tags interop -vet=off -count=1 -parallel 8 -run Interop $(ARGS)

# ARGS can pick measures, a store or a chart: make bench ARGS='-only race,idle -chart docs/performance.svg'
bench: scripts/bench/typescript/node_modules/.package-lock.json
	@$(PURE) go run ./scripts/bench $(ARGS)

soak:
	@$(PURE) go run ./scripts/bench -only backlog,soak $(ARGS)

# The four published agents against a fake model. It takes 1.2 GB, so CI leaves it out: make agents ARGS='-only codex -keep'
agents: scripts/agents/node_modules/.package-lock.json
	@$(PURE) go run ./scripts/agents $(ARGS)

scripts/agents/node_modules/.package-lock.json: scripts/agents/package.json scripts/agents/package-lock.json
	@command -v npm >/dev/null || { echo "this needs Node 22 or later, with npm"; exit 1; }
	cd scripts/agents && npm ci --ignore-scripts

%/node_modules/.package-lock.json: %/package.json %/package-lock.json
	@command -v npm >/dev/null || { echo "this needs Node 20 or later, with npm"; exit 1; }
	cd $* && npm ci

# ARGS can pick one store, override the kills or repeat a seed: make chaos ARGS='-store postgres -kills 50 -seed 7'
CHAOS := go test ./contracts/acceptance -count=1 -v -timeout 0 -run Chaos -kills 200
chaos:
	$(CHAOS) $(ARGS)
	$(if $(findstring -store,$(ARGS)),,$(CHAOS) -store postgres $(ARGS))

# One process for each core: make simulate FROM=500001 HISTORIES=100000
FROM      ?= 1
HISTORIES ?= 100000
simulate:
	@$(PURE) scripts/simulate.sh $(FROM) $(HISTORIES)

# GOWORK=off shows that each module stands alone. One run of the linters covers all, and reads shared packages once.
lint: compatible
	@scripts/check-libc.sh
	@unformatted=$$(gofmt -l $(MODULES)); [ -z "$$unformatted" ] || { echo "gofmt needed: $$unformatted"; exit 1; }
	@set -e; for module in $(MODULES); do GOWORK=off $(PURE) go list -C "$$module" -deps -test -tags interop ./... >/dev/null; done
	$(PURE) $(LINTER) run --build-tags interop --show-stats=false $(patsubst $(CURDIR)/%,./%/...,$(MODULES))

compatible: $(APIDIFF)
	@$(PURE) scripts/check-api-test.sh "$(CURDIR)/$(APIDIFF)"
	@$(PURE) scripts/check-api.sh "$(CURDIR)/$(APIDIFF)" $(RELEASED)
	@git diff --exit-code --stat --no-renames --diff-filter=a $(RELEASED) -- 'adapters/*/migrations/*' 'adapters/*/testdata/*format1.sql' || \
		{ echo "A released migration or fixture never changes. Add a new one."; exit 1; }

$(APIDIFF):
	GOBIN="$(CURDIR)/$(@D)" $(PURE) go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)

# One version of each library in all modules lets the tests build outside programs from the module cache.
tidy:
	go work sync
	@set -e; for module in $(MODULES); do cd "$$module"; GOWORK=off go mod tidy; done

clean:
	rm -rf bin dist

FUZZTIME ?= 1m
fuzz:
	@set -e; for file in $$(grep -rl --include='*_test.go' '^func Fuzz' core adapters); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z]*\).*/\1/p' $$file); do \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) ./$$(dirname $$file); \
		done; \
	done
