PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
# More workers than cores, since many tests wait for processes of their own.
PYTEST := $(BIN)/pytest -q -n 4 --dist worksteal
# The tests start many processes, and each would compile the whole source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint test-simulation test-system test-postgres test-install test-deploy test-senders test-airflow migration soak chaos bench bench-all

demo: $(READY)
	$(BIN)/tpuyard demo $(ARGS)

test: lint
	$(PYTEST)

lint: $(READY)-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# More seeds, every fault at once, and each safeguard taken out in turn.
test-simulation: $(READY)-dev
	$(PYTEST) -m thorough tests/simulation

# The whole service as processes, with real agents, Chromium and gcloud.
test-system: $(READY)-dev
	$(PYTEST) -m system

# Every test that has a database, on a real PostgreSQL.
test-postgres: $(READY)-dev
	$(PYTEST) --database postgresql -m "not (senders or airflow or install or deploy)"

# Installs a built wheel, and the last commit by its git URL, outside the checkout.
test-install: $(READY)-dev
	$(BIN)/pytest -q -m install tests/launcher/test_install.py

# deploy/ against shellcheck, Caddy, systemd and gcloud's parser. Nothing reaches Google.
test-deploy: $(READY)-dev
	$(BIN)/pytest -q -m deploy tests/deploy

# MLflow and Prefect call a running service, each from an environment of its own.
test-senders: $(READY)-dev .venv-mlflow/.has-mlflow-skinny .venv-prefect/.has-prefect-client
	$(BIN)/pytest -q -m senders tests/senders

.venv-mlflow/.has-mlflow-skinny .venv-prefect/.has-prefect-client:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check $(@F:.has-%=%)
	touch $@

# Real DAGs against a running service, from an environment that has only Airflow and the client.
test-airflow: $(READY)-dev .venv-airflow/.installed
	$(BIN)/pytest -q -m airflow tests/client/test_airflow.py

.venv-airflow/.installed: client/pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check 'apache-airflow~=3.4.1' --editable ./client
	touch $@

migration: $(READY)-dev
	$(BIN)/python -m orchestrator.db.migrations.draft "$(or $(MESSAGE),$(error Say what changes: make migration MESSAGE="Add a note to users"))"
	$(BIN)/ruff check --quiet --fix --select I,F401 orchestrator/db/migrations
	$(BIN)/ruff format --quiet orchestrator/db/migrations

soak: $(READY)-dev
	$(BIN)/python -m tests.simulation.soak $(ARGS)

chaos: $(READY)-dev
	$(BIN)/python -m tests.chaos $(ARGS)

# Needs redis-server and Temporal's command, and a machine with nothing else to do.
bench: $(READY)-dev
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[bench]'
	set -e; for name in side_by_side alone hanging; do $(BIN)/python -m benchmarks.$$name; done

# Needs PostgreSQL, rsync and sshd too.
bench-all: bench
	set -e; for name in fleet hooks command_line emulator_scale compute_scale capacity waiting runs wide; do $(BIN)/python -m benchmarks.$$name; done

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "tpuyard needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(READY)-dev: $(READY)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
