BINARY := .build/release/belfry
VENV := .build/venv
END_TO_END := Tests/EndToEnd

SWIFT_FLAGS := -Xswiftc -warnings-as-errors
SWIFT_SOURCES := $(wildcard Package.swift Sources Tests Benchmarks)
SHELL_SOURCES = .ci/run $(wildcard scripts/*) $(shell find $(wildcard Tests Benchmarks) -name '*.sh')

export PYTHONPYCACHEPREFIX := $(CURDIR)/.build/pycache
export RUFF_CACHE_DIR := $(CURDIR)/.build/ruff-cache
RUFF := $(VENV)/bin/ruff --config $(END_TO_END)/pyproject.toml

.PHONY: build run test test-unit test-end-to-end conformance lint format clean build-packages

# SwiftPM and apt each hold a lock, so targets take turns.
.NOTPARALLEL:

build: build-packages
	swift build -c release --static-swift-stdlib $(SWIFT_FLAGS) --product belfry

# make run ARGS="--port 7000"
run: build
	exec $(BINARY) serve $(ARGS)

test: test-unit test-end-to-end

test-unit: build-packages
	swift test $(SWIFT_FLAGS)

# make test-end-to-end PYTEST_ARGS="-k presence"
test-end-to-end: build $(VENV)/installed
	@scripts/require-packages nginx openssl
	$(VENV)/bin/pytest $(END_TO_END) $(PYTEST_ARGS)

# The Autobahn suite, against Belfry's WebSocket transport. It takes several minutes, so CI leaves it out.
conformance: build-packages
	Tests/Conformance/run.sh

lint: $(VENV)/installed
	@scripts/require-packages shellcheck
	swift format lint --strict --recursive $(SWIFT_SOURCES)
	$(RUFF) check .
	$(RUFF) format --check .
	shellcheck $(SHELL_SOURCES)

format: $(VENV)/installed
	swift format --in-place --recursive $(SWIFT_SOURCES)
	$(RUFF) check --fix-only .
	$(RUFF) format .

clean:
	rm -rf .build

build-packages:
	@scripts/require-packages ca-certificates libcurl4-openssl-dev libsqlite3-dev libssl-dev liburing-dev zlib1g-dev pkg-config

$(VENV)/installed: $(END_TO_END)/requirements.txt
	@scripts/require-packages python3 python3-venv
	python3 -m venv --clear $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
