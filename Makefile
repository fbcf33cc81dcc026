PYTHON ?= python3
FAULTS ?= 1000
SEED ?= 0
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

# Every install takes its versions from constraints.txt. An older pip applies the first of these
# to the build backend too, and a newer one wants the second.
PIP := PIP_CONSTRAINT=constraints.txt PIP_BUILD_CONSTRAINT=constraints.txt \
	$(BIN)/python -m pip install -q --no-compile
UV := $(BIN)/uv pip install -q --build-constraints constraints.txt
# uv is many times quicker, but only pip knows of a mirror that is named in pip's settings.
install = $(UV) --python $(BIN)/python --constraints constraints.txt $(1) || $(PIP) $(1)
RESOLVE := $(BIN)/uv pip compile -q pyproject.toml --all-extras --group build \
	--python $(BIN)/python --python-platform linux --no-annotate

# Some machines forbid Python to keep what it compiles, and each process would compile it again.
COMPILE := $(BIN)/python -m compileall -qq -j 0 -x /tests/ .venv/lib definitions workers runner || true
COMPILE_SOURCE := $(BIN)/python -m compileall -qq definitions workers runner || true

# Many tests wait on a lease or a rate limit, so more of them run at once than there are cores.
JOBS ?= 6

# The published agents. Each would contact its maker, so only a sandbox with no network runs them.
CLAUDE_CODE := .tools/claude-code/node_modules/.bin/claude
CODEX := .tools/codex/node_modules/.bin/codex
GEMINI_CLI := .tools/gemini-cli/node_modules/.bin/gemini
NPM := npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock --prefix

.PHONY: docs overall demo check test unit lint bench race repositories scale soak sandboxes compose install-test agents clients programs pins renew lowest

demo: .venv/installed
	$(BIN)/fairsweep run definitions/fairsweep_definitions/examples/help-centre/benchmark.yaml

check:
	$(MAKE) --no-print-directory -j 2 lint unit

test:
	$(MAKE) --no-print-directory -j 3 lint programs .venv/compiled-dev $(CLAUDE_CODE)
	$(COMPILE_SOURCE)
	$(BIN)/pytest -q -n $(JOBS) --dist worksteal

unit: .venv/compiled-dev
	$(COMPILE_SOURCE)
	$(BIN)/pytest -q -n 2 --dist worksteal tests/unit

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/python -m tests.support.reference

bench: .venv/compiled-dev programs
	$(COMPILE_SOURCE)
	$(BIN)/python -m tests.benchmarks.table $(if $(ONLY),--only $(ONLY))

race: .venv/compiled-dev programs
	$(BIN)/python -m tests.benchmarks.bill
	$(BIN)/python -m tests.benchmarks.journal
	$(BIN)/python -m tests.benchmarks.speed
	$(BIN)/python -m tests.benchmarks.search

overall: .venv/compiled-dev
	$(BIN)/python -m tests.benchmarks.overall

repositories: .venv/compiled-dev programs
	$(BIN)/python -m tests.benchmarks.repositories

scale: .venv/compiled-dev programs
	$(BIN)/python -m tests.benchmarks.scale

soak: .venv/compiled-dev programs
	$(BIN)/python -m tests.benchmarks.limits
	unshare --map-root-user --mount $(BIN)/python -m tests.benchmarks.soak --faults $(FAULTS) --seed $(SEED)

sandboxes: .venv/compiled-dev programs .tools/mini/bin/mini
	$(BIN)/python -m tests.benchmarks.coding_agent .tools/mini
	$(BIN)/python -m tests.benchmarks.image

compose: .venv/compiled-dev programs .tools/compose/bin/docker-compose .tools/podman-helpers
	$(BIN)/python -m tests.benchmarks.compose

install-test: .venv/compiled-dev programs .tools/mini/bin/mini
	$(BIN)/python -m tests.benchmarks.install

agents: .venv/compiled-dev programs $(CLAUDE_CODE) $(CODEX) $(GEMINI_CLI) .tools/mini/bin/mini
	$(BIN)/python -m tests.benchmarks.real_agents

# LiteLLM is large, so it has an environment of its own.
clients: programs | .venv/bin/uv
	$(BIN)/uv venv -q --clear --python $(BIN)/python .tools/clients
	$(UV) --python .tools/clients --compile-bytecode --constraints constraints.txt -e '.[anthropic,gemini]' pytest \
		langchain-openai langchain-anthropic langchain-google-genai litellm==1.115.1
	.tools/clients/bin/python -m tests.benchmarks.own_clients

# Its install script puts the binary for this machine in place.
$(CLAUDE_CODE): | programs
	$(NPM) .tools/claude-code @anthropic-ai/claude-code@2.1.358
	bwrap --unshare-net --dev-bind / / node .tools/claude-code/node_modules/@anthropic-ai/claude-code/install.cjs

$(CODEX): | programs
	$(NPM) .tools/codex @openai/codex@0.177.3

$(GEMINI_CLI): | programs
	$(NPM) .tools/gemini-cli @google/gemini-cli@0.72.0

# Debian's Compose is too old for the file.
.tools/compose/bin/docker-compose:
	micromamba create -q -y -p $(CURDIR)/.tools/compose --override-channels -c conda-forge docker-compose=5.5

.tools/podman-helpers:
	mkdir -p $@.partial
	cd $@.partial && apt-get download netavark aardvark-dns && for each in *.deb; do dpkg -x $$each . || exit; done
	mv $@.partial $@

.tools/mini/bin/mini:
	$(PYTHON) -m venv .tools/mini
	.tools/mini/bin/pip install -q mini-swe-agent==2.4.6

# Pins what pyproject.toml has gained and drops what it has lost. The other pins stay.
pins: | .venv/bin/uv
	$(RESOLVE) --python-version 3.11 $(UPGRADE) --custom-compile-command 'make pins' -o constraints.txt
	for version in 3.12 3.13; do \
		$(RESOLVE) --python-version $$version --constraints constraints.txt >/dev/null || exit; \
	done

renew:
	$(MAKE) --no-print-directory pins UPGRADE=--upgrade

# Runs the quickstart, and a fleet with its dashboard, on the oldest releases that are allowed.
lowest: programs | .venv/bin/uv
	$(BIN)/uv venv -q --clear --python $(BIN)/python .tools/lowest
	$(UV) --python .tools/lowest --resolution lowest-direct -e '.[math,parquet,anthropic,gemini,xlsx,pdf]'
	$(UV) --python .tools/lowest $$(grep -E '^pytest(-timeout)?==' constraints.txt)
	.tools/lowest/bin/pytest -q 'tests/acceptance/test_docs.py::test_the_examples_run[quickstart.md]' \
		tests/integration/test_deploy.py

programs: | .venv/bin/python
	sh .ci/install-programs

.venv/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "fairsweep needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv

.venv/bin/uv: | .venv/bin/python
	$(PIP) uv

.venv/installed: pyproject.toml constraints.txt | .venv/bin/uv
	$(call install,-e .)
	$(COMPILE)
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | .venv/bin/uv
	$(call install,-e '.[dev]')
	touch $@ .venv/installed

# Apart from the install, so that it runs beside mypy.
.venv/compiled-dev: .venv/installed-dev
	$(COMPILE)
	touch $@
