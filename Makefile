PYTHON ?= python3
FAULTS ?= 1000
SEED ?= 0
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# pip compiles on one core, and nothing in an editable install. Some machines forbid it later.
INSTALL := $(BIN)/python -m pip install -q --no-compile
COMPILE := $(BIN)/python -m compileall -qq -j 0 -x /tests/ .venv/lib definitions workers runner || true
COMPILE_SOURCE := $(BIN)/python -m compileall -qq definitions workers runner || true

# Many tests wait on a lease or a rate limit, so more of them run at once than there are cores.
JOBS ?= 6

.PHONY: demo check test unit lint bench scale soak sandboxes programs

demo: .venv/installed
	$(BIN)/fairsweep run definitions/fairsweep_definitions/examples/help-centre/benchmark.yaml

check:
	$(MAKE) --no-print-directory -j 2 lint unit

test:
	$(MAKE) --no-print-directory -j 2 lint programs
	$(COMPILE_SOURCE)
	$(BIN)/pytest -q -n $(JOBS) --dist worksteal

unit: .venv/installed-dev
	$(COMPILE_SOURCE)
	$(BIN)/pytest -q -n 2 --dist worksteal tests/unit

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev programs
	$(BIN)/python -m tests.benchmarks.bill
	$(BIN)/python -m tests.benchmarks.journal
	$(BIN)/python -m tests.benchmarks.search
	$(BIN)/python -m tests.benchmarks.speed

scale: .venv/installed-dev programs
	$(BIN)/python -m tests.benchmarks.scale

soak: .venv/installed-dev programs
	$(BIN)/python -m tests.benchmarks.limits
	$(BIN)/python -m tests.benchmarks.soak --faults $(FAULTS) --seed $(SEED)

sandboxes: .venv/installed-dev programs .tools/mini/bin/mini
	$(BIN)/python -m tests.benchmarks.coding_agent .tools/mini
	$(BIN)/python -m tests.benchmarks.image

.tools/mini/bin/mini:
	$(PYTHON) -m venv .tools/mini
	.tools/mini/bin/pip install -q mini-swe-agent==2.4.6

programs: | .venv/bin/python
	sh .ci/install-programs

.venv/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "fairsweep needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/bin/python
	$(INSTALL) -e .
	$(COMPILE)
	touch $@

.venv/installed-dev: pyproject.toml | .venv/bin/python
	$(INSTALL) -e '.[dev]'
	$(COMPILE)
	touch $@ .venv/installed
