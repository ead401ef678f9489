CONTROLLER_GEN := sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0
TOOLS := $(CURDIR)/.tools/bin

# Kustomize's Go plugins are never loaded, and linking their loader makes the binary a third larger.
TAGS := kustomize_disable_go_plugin_support

export PATH := $(TOOLS):$(PATH)
# KUBERNETES=1.32 runs the tests on that release. Go's cache of results does not see the choice.
ifdef KUBERNETES
export WINDVANE_KUBERNETES := $(KUBERNETES)
override TEST_FLAGS += -count=1
endif
# For every command alike, so that building, testing and linting share one build cache.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

.PHONY: build demo tools test lint generate bench

build:
	go build -tags $(TAGS) -o bin/windvane ./cmd/windvane

demo: build
	bin/windvane sandbox --demo

.PHONY: dist dist-check
dist:
	go run ./hack/dist -version "$(VERSION)" $(if $(TARGETS),-targets $(TARGETS))

dist-check: tools
	go test -count=1 -tags $(TAGS),corpus -timeout 30m -v -run '^TestDist' ./test/install

tools:
	@hack/tools

# make lint runs all of vet, as a part of golangci-lint.
GO_TEST := go test -tags $(TAGS) -ldflags=-s -vet=off
# The compiler, the linker, the linter and the control planes then collect garbage less often.
test race soak lint generate: export GOGC := 300

# Two packages run at a time: more gain little on two cores, and make every wait longer. The longest ones start first.
test: tools build
	WINDVANE_BIN="$(CURDIR)/bin/windvane" $(GO_TEST) -p 2 -timeout 40m $(TEST_FLAGS) ./test/e2e ./test/... ./...

# Real pods, on a node in namespaces of its own. It needs Linux and root.
.PHONY: test-node
test-node:
	@hack/tools node
	$(GO_TEST) -tags $(TAGS),corpus -count=1 -timeout 40m -v $(TEST_FLAGS) ./test/node

.PHONY: race soak fuzz
# The operator under faults, and the packages whose own tests share memory between goroutines.
race: tools
	go build -race -tags $(TAGS) -ldflags=-w -o bin/windvane-race ./cmd/windvane
	WINDVANE_BIN="$(CURDIR)/bin/windvane-race" $(GO_TEST) -run '^TestRandomSchedule$$' ./test/faults
	$(GO_TEST) -race -p 2 ./internal/inputs/source/cache ./internal/inputs/source/remote ./internal/notify ./internal/kube/resources ./internal/controller/webhook

SEED ?= $(shell date +%s)
LENGTH ?= 30m
soak: tools build
	WINDVANE_BIN="$(CURDIR)/bin/windvane" $(GO_TEST) -count=1 -timeout 0 -v ./test/faults -seed $(SEED) -soak $(LENGTH)

fuzz:
	hack/fuzz

# One cache for each checkout: findings are cached with their paths, and another checkout's would miss their nolint comments.
lint: export GOLANGCI_LINT_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/golangci-lint$(CURDIR)
lint: tools
	go vet -tags $(TAGS),corpus ./...
	"$(TOOLS)/golangci-lint" run ./...
	"$(TOOLS)/shellcheck" hack/tools hack/fuzz .ci/run
	cd internal/app/web && "$(TOOLS)/biome" lint --error-on-warnings static && "$(TOOLS)/tsc" -p .

generate:
	go run $(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=internal/app/install/crds
	CONTROLLER_GEN=$(CONTROLLER_GEN) go generate ./internal/dialect/...
	go run -tags $(TAGS) ./hack/reference
	$(GO_TEST) -count=1 -run '^TestNothingThatWasOfferedBreaks$$' ./test/promises -update

bench: tools build
	go run ./test/bench -windvane bin/windvane -flux "$(FLUX)" -redis "$(REDIS)" -charts "$(CHARTS)" \
		-chart "$(STACK)" -render-charts "$(STACK)" -helmfile "$(HELMFILE)" -docs docs $(BENCH_FLAGS)

include hack/corpus.mk
