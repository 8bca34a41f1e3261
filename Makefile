# Outside programs come from conda-forge, by way of micromamba, into a cache of their own.
TOOLS ?= $(HOME)/.cache/sluice/tools
export SLUICE_TOOLS := $(TOOLS)/bin
# The linter caches findings by content, with their paths, so a cache shared by two checkouts blames the wrong one.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint

.PHONY: build test lint race e2e bench tools

build:
	go build .

test:
	go test ./...

lint: $(SLUICE_TOOLS)/golangci-lint
	$(SLUICE_TOOLS)/golangci-lint run
	go vet -tags e2e ./...

race:
	go test -race ./runbooks/change -run RandomHistories -histories 130

e2e: tools
	go test -tags e2e -count=1 -timeout 15m ./e2e/...

bench: tools
	go test -tags e2e -run '^$$' -bench . -benchtime 1x -p 1 -timeout 2h ./...

tools: $(addprefix $(SLUICE_TOOLS)/,etcd kube-apiserver kubectl helm prometheus)

PACKAGE_kube-apiserver := kubernetes-server=1.34
PACKAGE_kubectl := kubernetes-client=1.34
PACKAGE_helm := kubernetes-helm
PACKAGE_golangci-lint := golangci-lint=2.12

$(SLUICE_TOOLS)/%:
	@command -v micromamba >/dev/null || { echo "$* is missing: install micromamba, or put it in $(SLUICE_TOOLS)"; exit 1; }
	micromamba $(if $(wildcard $(TOOLS)/conda-meta),install,create) -y -q -p $(TOOLS) -c conda-forge $(or $(PACKAGE_$*),$*)
