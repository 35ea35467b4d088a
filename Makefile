PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-system-python test-containers lint docs benchmark benchmark-console chaos install down credentials

run: install
	$(BIN)/nightrun up --detach --demo

test: install
	@sh infra/install-packages.sh kcat jdk chromium iproute2 nftables compose curl systemd ksh
	$(BIN)/pytest -q --numprocesses 3 --dist loadgroup

test-system-python: install
	@sh infra/install-packages.sh system_python
	.ci/on-python /usr/bin/python3

test-containers: .venv/installed
	@sh infra/install-packages.sh podman debootstrap iproute2 nftables
	PYTHONPATH=tests $(BIN)/python -m containers $(CONTAINERS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m nightrun.asyncapi docs/reference/asyncapi.yaml

benchmark: install
	$(BIN)/python benchmarks/run.py $(BENCHMARK)

benchmark-console: install
	@sh infra/install-packages.sh chromium
	$(BIN)/python benchmarks/console.py

chaos: install
	@sh infra/install-packages.sh iproute2 nftables
	PYTHONPATH=tests $(BIN)/python -m chaos $(CHAOS)

down:
	$(BIN)/nightrun down

credentials:
	@sh infra/credentials.sh

install: .venv/installed
	@sh infra/install-packages.sh java postgres

# The example is copied into the installation, so a change to it installs again.
.venv/installed: pyproject.toml constraints.txt $(shell find examples/bank -type f)
	@PYTHON=$(PYTHON) sh infra/install-packages.sh python
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraints constraints.txt \
		--reinstall-package nightrun --editable '.[dev]'
	@touch $@
