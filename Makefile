PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# pip compiles nothing in an editable install, and some machines forbid Python to do it later.
COMPILE := $(BIN)/python -m compileall -q definitions workers runner

.PHONY: demo test lint bench scale soak programs

demo: .venv/installed
	$(BIN)/fairsweep run definitions/fairsweep_definitions/examples/help-centre/benchmark.yaml

test: lint programs
	$(BIN)/pytest -q -n 4 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: programs
	$(BIN)/python -m tests.benchmarks.speed

scale: programs
	$(BIN)/python -m tests.benchmarks.scale

soak: programs
	$(BIN)/python -m tests.benchmarks.limits
	$(BIN)/python -m tests.benchmarks.soak

programs: .venv/installed-dev
	sh .ci/install-programs

.venv/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "fairsweep needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/bin/python
	$(BIN)/python -m pip install -q -e .
	$(COMPILE)
	touch $@

.venv/installed-dev: pyproject.toml | .venv/bin/python
	$(BIN)/python -m pip install -q -e '.[dev]'
	$(COMPILE)
	touch $@ .venv/installed
