CONTROLLER_GEN := go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0
TOOLS := $(CURDIR)/.tools/bin

# Kustomize's Go plugins are never loaded, and linking their loader makes the binary a third larger.
TAGS := kustomize_disable_go_plugin_support

export PATH := $(TOOLS):$(PATH)
# For every command alike, so that building, testing and linting share one build cache.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

.PHONY: build demo tools test lint generate bench corpus corpus-chartapi corpus-git

build:
	go build -tags $(TAGS) -o bin/windvane ./cmd/windvane

demo: build
	bin/windvane sandbox --demo

.PHONY: dist dist-check
dist:
	go run ./hack/dist -version "$(VERSION)" $(if $(TARGETS),-targets $(TARGETS))

dist-check: tools
	go test -count=1 -tags corpus -timeout 30m -v -run '^TestDist' ./test/install

tools:
	@hack/tools

# Two packages at a time, because most of them start a control plane.
test: tools build
	WINDVANE_BIN="$(CURDIR)/bin/windvane" go test -tags $(TAGS) -ldflags=-w -p 2 -timeout 12m ./...

.PHONY: fuzz
fuzz:
	hack/fuzz

lint: tools
	go vet -tags corpus ./...
	"$(TOOLS)/golangci-lint" run ./...
	"$(TOOLS)/shellcheck" hack/tools hack/fuzz .ci/run
	cd internal/cli/web && "$(TOOLS)/biome" lint --error-on-warnings static && "$(TOOLS)/tsc" -p .

generate:
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=internal/install/crds
	$(CONTROLLER_GEN) object crd:maxDescLen=0 paths=./internal/foreign/weave output:crd:dir=internal/install/crds/weave
	$(CONTROLLER_GEN) object crd:maxDescLen=0 paths=./internal/foreign/fluxv1 output:crd:dir=internal/install/crds/flux-v1
	$(CONTROLLER_GEN) crd:maxDescLen=0 paths=github.com/fluxcd/helm-controller/api/v2 output:crd:dir=internal/install/crds/flux-v2
	$(CONTROLLER_GEN) crd:maxDescLen=0 paths=github.com/fluxcd/source-controller/api/v1 output:crd:dir=internal/install/crds/flux-sources
	rm internal/install/crds/flux-sources/*_buckets.yaml internal/install/crds/flux-sources/*_externalartifacts.yaml
	$(CONTROLLER_GEN) object crd:maxDescLen=0 paths=./internal/foreign/rukpak/... output:crd:dir=internal/install/crds/rukpak
	go run -tags $(TAGS) ./hack/reference

bench: tools build
	go run ./test/bench -windvane bin/windvane $(BENCH_FLAGS)

# The test runs in its package's directory, so it needs an absolute path.
corpus: tools
	@test -n "$(CHARTS)" || { echo "CHARTS is not set: run make corpus CHARTS=path/to/a/folder/of/charts" >&2; exit 2; }
	charts=$$(cd $(CHARTS) && pwd) && WINDVANE_CORPUS=$$charts go test -count=1 -tags corpus -timeout 120m -v -run '^TestCorpus$$' ./test/corpus

corpus-git: tools
	@test -n "$(BITNAMI)" -a -n "$(PODINFO)" || { echo "run make corpus-git BITNAMI=clone/of/bitnami/charts PODINFO=clone/of/stefanprodan/podinfo" >&2; exit 2; }
	bitnami=$$(cd $(BITNAMI) && pwd) && podinfo=$$(cd $(PODINFO) && pwd) && \
		WINDVANE_BITNAMI=$$bitnami WINDVANE_PODINFO=$$podinfo go test -count=1 -tags corpus -timeout 20m -v -run '^TestFromGit' ./test/corpus

.PHONY: corpus-flux-v2
corpus-flux-v2: tools
	@test -d "$(HELM_CONTROLLER)" -a -d "$(SOURCE_CONTROLLER)" -a -d "$(PODINFO)" -a -d "$(PROGRAMS)" || \
		{ echo "run make corpus-flux-v2 HELM_CONTROLLER=checkout SOURCE_CONTROLLER=checkout PODINFO=checkout PROGRAMS=folder/with/both/controllers" >&2; exit 2; }
	WINDVANE_HELM_CONTROLLER="$(abspath $(HELM_CONTROLLER))" WINDVANE_SOURCE_CONTROLLER="$(abspath $(SOURCE_CONTROLLER))" \
		WINDVANE_PODINFO="$(abspath $(PODINFO))" WINDVANE_PROGRAMS="$(abspath $(PROGRAMS))" go test -count=1 -tags corpus -timeout 30m -v ./test/fluxv2/corpus

.PHONY: corpus-prometheus
corpus-prometheus: tools
	@test -n "$(PROMETHEUS)" || { echo "run make corpus-prometheus PROMETHEUS=path/to/the/program" >&2; exit 2; }
	WINDVANE_PROMETHEUS="$(abspath $(PROMETHEUS))" go test -count=1 -tags corpus -v -run '^TestRealPrometheus$$' ./internal/check

.PHONY: corpus-flux-sources
corpus-flux-sources: tools
	@test -d "$(CRDS)" -a -x "$(CONTROLLER)" || { echo "run make corpus-flux-sources CRDS=source-controller/config/crd/bases CONTROLLER=path/to/source-controller" >&2; exit 2; }
	WINDVANE_SOURCE_CRDS="$(abspath $(CRDS))" WINDVANE_SOURCE_CONTROLLER="$(abspath $(CONTROLLER))" go test -count=1 -tags corpus -v -run '^TestAgainstSourceController$$' ./test/fluxsources

.PHONY: corpus-weave
corpus-weave: tools
	@test -d "$(WEAVE)" || { echo "run make corpus-weave WEAVE=clone/of/weaveworks/pipeline-controller" >&2; exit 2; }
	WINDVANE_WEAVE="$(abspath $(WEAVE))" go test -count=1 -tags corpus ./test/weave

.PHONY: corpus-gitea
corpus-gitea:
	@test -x "$(GITEA)" || { echo "run make corpus-gitea GITEA=path/to/the/gitea/program" >&2; exit 2; }
	WINDVANE_GITEA="$(abspath $(GITEA))" go test -count=1 -tags corpus -v -run '^TestRealGitea$$' ./internal/promote

.PHONY: corpus-sdk
corpus-sdk: tools
	@test -n "$(PROJECT)" -a -n "$(OPERATOR)" || { echo "run make corpus-sdk PROJECT=operator-sdk/testdata/helm/memcached-operator OPERATOR=path/to/helm-operator" >&2; exit 2; }
	WINDVANE_SDK_PROJECT=$(abspath $(PROJECT)) WINDVANE_SDK_OPERATOR=$(abspath $(OPERATOR)) go test -count=1 -tags corpus -timeout 20m -v -run '^TestSDKSample$$' ./test/sdk

.PHONY: corpus-scaffold
corpus-scaffold: tools
	@test -n "$(CHARTS)" || { echo "run make corpus-scaffold CHARTS=path/to/a/folder/of/charts" >&2; exit 2; }
	WINDVANE_CORPUS="$(abspath $(CHARTS))" go test -count=1 -tags corpus -timeout 30m -v -run '^TestScaffoldedRoles$$' ./test/sdk

.PHONY: corpus-rukpak
corpus-rukpak: tools
	@test -n "$(CRDS)" || { echo "run make corpus-rukpak CRDS=folder/with/one/file/of/CRDs/for/each/release" >&2; exit 2; }
	WINDVANE_RUKPAK_CRDS="$(abspath $(CRDS))" go test -count=1 -tags corpus -timeout 20m -v -run '^TestUpstreamCRDs$$' ./test/rukpak

corpus-chartapi: tools
	@test -n "$(CHARTS)" || { echo "CHARTS is not set: run make corpus-chartapi CHARTS=path/to/a/folder/of/charts" >&2; exit 2; }
	charts=$$(cd $(CHARTS) && pwd) && WINDVANE_CORPUS=$$charts go test -count=1 -tags corpus -timeout 60m -v -run '^TestCorpus$$' ./test/chartapi

.PHONY: corpus-flux-v1
corpus-flux-v1: tools
	@test -n "$(HELM_OPERATOR)" -a -n "$(PODINFO)" || { echo "run make corpus-flux-v1 HELM_OPERATOR=checkout/of/fluxcd/helm-operator PODINFO=checkout/of/stefanprodan/podinfo" >&2; exit 2; }
	operator=$$(cd $(HELM_OPERATOR) && pwd) && podinfo=$$(cd $(PODINFO) && pwd) && \
		WINDVANE_HELM_OPERATOR=$$operator WINDVANE_PODINFO=$$podinfo go test -count=1 -tags corpus -timeout 20m -v ./test/fluxv1
