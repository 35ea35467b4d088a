PYTHON ?= python3
BIN := .venv/bin
JS := .ci/console
JS_BIN := $(JS)/node_modules/.bin

.PHONY: run test test-long test-system-python test-containers test-keycloak test-rotation lint lint-console docs benchmark benchmark-console benchmark-forecast benchmark-sweep benchmark-warnings chaos install down credentials

run: install
	$(BIN)/nightrun up --detach --demo

LONG := tests/chaos/test_short_run.py tests/replication tests/upgrade/test_stuck_links.py

test: install
	@sh infra/install-packages.sh kcat jdk chromium iproute2 nftables compose curl systemd ksh
	$(BIN)/pytest -q --numprocesses 3 --dist loadgroup --no-loadscope-reorder $(addprefix --ignore=,$(LONG))

test-long: install
	@sh infra/install-packages.sh iproute2 nftables
	$(BIN)/pytest -q $(LONG)

test-system-python: install
	@sh infra/install-packages.sh system_python
	.ci/on-python /usr/bin/python3

test-containers: .venv/installed
	@sh infra/install-packages.sh podman debootstrap iproute2 nftables
	PYTHONPATH=tests $(BIN)/python -m containers $(CONTAINERS)

test-rotation: install
	@sh infra/install-packages.sh system_python compose curl
	.ci/rotation /usr/bin/python3

test-keycloak: install
	@sh infra/install-packages.sh chromium
	$(BIN)/pytest -q tests/keycloak/sign_on.py

lint: .venv/installed lint-console
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-console: .venv/installed $(JS)/node_modules/installed
	$(JS_BIN)/biome lint --config-path $(JS) --error-on-warnings services/nightrun_gateway/console
	$(BIN)/python $(JS)/generate.py $(JS)/generated
	$(JS_BIN)/openapi-typescript $(JS)/generated/openapi.json --output $(JS)/generated/api.d.ts --default-non-nullable=false
	$(JS_BIN)/tsc --project jsconfig.json

docs: .venv/installed
	$(BIN)/python -m nightrun.asyncapi docs/reference/asyncapi.yaml
	$(BIN)/python -m nightrun.reports.stubs shared/nightrun/reports/as_json.py

benchmark: install
	$(BIN)/python benchmarks/run.py $(BENCHMARK)

benchmark-forecast: install
	$(BIN)/python benchmarks/forecast.py $(BENCHMARK)

benchmark-console: install
	@sh infra/install-packages.sh chromium
	$(BIN)/python benchmarks/console.py

benchmark-sweep: install
	@sh infra/install-packages.sh chromium
	$(BIN)/python benchmarks/sweep.py $(BENCHMARK)

benchmark-warnings: install
	$(BIN)/python benchmarks/warnings_quality.py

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

$(JS)/node_modules/installed: $(JS)/package-lock.json
	@sh infra/install-packages.sh node
	cd $(JS) && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@
