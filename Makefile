VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
LINT_VERSION := v2.15.0
LINT := .cache/golangci-lint-$(LINT_VERSION)/golangci-lint
NFPM_VERSION := v2.48.0
NFPM := .cache/nfpm-$(NFPM_VERSION)/nfpm
DEB_VERSION ?= $(shell packaging/deb/version)

# Debian keeps tc and its kin out of a user's PATH.
export PATH := $(PATH):/usr/sbin:/sbin

TEST_PACKAGES := gcc libc6-dev iproute2 nftables ethtool bpftool qemu-system-x86 cpio kmod \
	openarena-server openarena libgl1-mesa-dri libegl1
ENGINE_PACKAGES := iproute2 nexuiz-server mvdsv ktx
BPF_PACKAGES := clang-14 llvm-14 libbpf-dev linux-libc-dev

# Go compiles as you. Only the test binaries run as root.
PRIVILEGED_TEST = @echo "== $@" && go test -count=1 -timeout 30m \
	-exec '$(SUDO) env "PATH=$(PATH)" "GUEST_RUN=$(RUN)" EVENPING_TEST_ALL=1 EVENPING_TEST_BINARY=$(CURDIR)/bin/evenping \
	EVENPING_TEST_GUEST_BINARY=$(CURDIR)/bin/guest.test'

.PHONY: build lab demo test test-tools test-unit test-native test-vm test-games lint generate check-generated clean
.NOTPARALLEL:

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-X main.release=$(VERSION)' -o bin/evenping ./cmd/evenping

lab: build
	CGO_ENABLED=0 go build -o bin/evenping-lab ./cmd/evenping-lab

# ARGS='--only agent' picks parts.
.PHONY: bench
bench: test-tools lab
	$(SUDO) env "PATH=$(PATH)" EVENPING_TEST_BINARY=$${EVENPING_TEST_BINARY:-$(CURDIR)/bin/evenping} bin/evenping-lab bench $(ARGS)

demo: build
	$(SUDO) bin/evenping demo

.PHONY: install uninstall deb test-package

# These two take PREFIX, SYSCONFDIR and DESTDIR. After `make`, `sudo make install` needs no Go of root's.
install: $(if $(and $(SUDO_USER),$(wildcard bin/evenping)),,build)
	packaging/install

uninstall:
	packaging/install remove

deb: build $(NFPM)
	rm -f dist/evenping_*.deb
	for arch in amd64 arm64; do packaging/deb/build $(NFPM) $$arch $(DEB_VERSION) dist || exit; done

$(NFPM):
	GOBIN=$(CURDIR)/$(@D) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

test: test-tools test-unit test-native test-games test-vm

test-tools:
	@test/install-packages $(TEST_PACKAGES)
	@test/fetch-kernels

test-unit: test-tools
	@echo "== $@" && go test -race $$(go list ./... | grep -vE '^evenping/test(/games|/vm|/systemd)?$$')

test-native: test-tools build
	$(PRIVILEGED_TEST) -parallel 16 -run '$(RUN)' ./test

test-games: test-tools build
	$(PRIVILEGED_TEST) -v -run '$(RUN)' ./test/games

# Not part of `make test`: Nexuiz is a large download.
.PHONY: test-engines
test-engines: build
	@test/install-packages $(ENGINE_PACKAGES)
	$(PRIVILEGED_TEST) -v -run 'TestEngine$(RUN)' ./test/games -engines

.PHONY: fuzz-rcon
fuzz-rcon:
	@for target in $$(go test -list '^Fuzz' ./rcon | grep '^Fuzz'); do \
		echo "== $$target" && go test -run '^$$' -fuzz "^$$target$$" -fuzztime 2m ./rcon || exit; done

test-vm: test-tools build
	CGO_ENABLED=0 go test -c -tags guest -o bin/guest.test ./test
	$(PRIVILEGED_TEST) -v -parallel 2 ./test/vm

test-package: test-tools build $(NFPM)
	@test/install-packages mmdebstrap
	@$(SUDO) test/fetch-root
	for version in 1 2; do packaging/deb/build $(NFPM) amd64 $$version bin || exit; done
	CGO_ENABLED=0 go test -c -tags guest -o bin/systemd.test ./test/systemd
	$(PRIVILEGED_TEST) -v -timeout 1h ./test/systemd

# Not part of `make test`: it checks the network that `evenping-lab mmorpg` builds.
.PHONY: test-mmorpg
test-mmorpg: export CGO_ENABLED=0
test-mmorpg: test-tools build
	$(PRIVILEGED_TEST) -tags guest ./test/internal/lab/mmorpg

lint: $(LINT)
	go vet -tags guest ./...
	$(LINT) run ./...

$(LINT):
	GOBIN=$(CURDIR)/$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

generate:
	@test/install-packages $(BPF_PACKAGES)
	go generate ./bpf

# Compiles the C with -Wall -Werror, and fails if that changes what was there.
check-generated:
	@before=$$(cat bpf/*_bpfel.* | sha256sum) && $(MAKE) --no-print-directory generate && \
	[ "$$before" = "$$(cat bpf/*_bpfel.* | sha256sum)" ] || \
	{ echo "bpf/: the objects did not match their source; commit the result of make generate" >&2; exit 1; }

clean:
	rm -rf bin dist .cache
