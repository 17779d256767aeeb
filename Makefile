# One set of flags for everything, so that Porpoise and the control plane share Go's build cache.
# Leaving out debug information and collecting less garbage shorten the first build.
export CGO_ENABLED := 0
GO := GOFLAGS='$(shell go env GOFLAGS) -gcflags=all=-dwarf=false' GOGC=400

.PHONY: build demo test bench lint generate verify clean help

build: ## Put the programs, and all that local mode needs, into bin/
	@$(GO) hack/controlplane/build.sh bin
	@echo "Building Porpoise."
	@$(GO) go build -ldflags=-w -o bin/ ./cmd/...

demo: build ## Kill the manager under 50 schedules and report what followed
	@$(GO) go run ./test/demo

test: build ## Run every test, on a real API server where it needs one
	$(GO) go test -p=1 -count=1 -timeout=20m ./...

bench: build ## Measure Porpoise against a bare client on the same API server
	@$(GO) go build -o bin/bench ./test/bench
	@bin/bench $(ARGS)

lint: ## Run go vet and golangci-lint
	@export $(GO); linter=$$(cd hack/tools && go tool -n golangci-lint) && for module in . hack/controlplane; do \
	  (cd $$module && go vet ./... && "$$linter" run ./...) || exit 1; \
	done

generate: ## Regenerate deep copies, CRDs and roles
	@$(GO) hack/generate.sh .

verify: ## Check that generated files and module files are current
	@$(GO) hack/verify.sh

clean: ## Remove bin/
	rm -rf bin

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile
