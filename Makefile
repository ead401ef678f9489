CONTROLLER_GEN := go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0
TOOLS := $(CURDIR)/.tools/bin

export PATH := $(TOOLS):$(PATH)

.PHONY: build demo tools test lint generate bench corpus

build:
	go build -o bin/windvane ./cmd/windvane

demo: build
	bin/windvane sandbox --demo

tools:
	@hack/tools

# Two packages at a time, because most of them start a control plane.
test: tools
	go test -p 2 -timeout 12m ./...

lint: tools
	go vet -tags corpus ./...
	"$(TOOLS)/golangci-lint" run ./...
	"$(TOOLS)/shellcheck" hack/* .ci/run

generate:
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=internal/install/crds

bench: tools build
	go run ./test/bench -windvane bin/windvane $(BENCH_FLAGS)

# The test runs in its package's directory, so it needs an absolute path.
corpus: tools
	@test -n "$(CHARTS)" || { echo "CHARTS is not set: run make corpus CHARTS=path/to/a/folder/of/charts" >&2; exit 2; }
	charts=$$(cd $(CHARTS) && pwd) && WINDVANE_CORPUS=$$charts go test -tags corpus -timeout 120m -v ./test/corpus
