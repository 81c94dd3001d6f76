PYTHON ?= python3
BIN := .venv/bin
# Generating needs only the package. Tests and linters need the extras and the dev group too.
BASE := .venv/base.stamp
DEV := .venv/dev.stamp
SERVICES := .venv/services/.installed
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# A module goes whole to one worker, since its tests share their data.
PYTEST := $(BIN)/pytest --numprocesses auto --dist loadfile
# This comes with Debian's PostgreSQL, and gives a command a throwaway cluster.
CLUSTER := pg_virtualenv -t -o shared_buffers=1GB

.PHONY: generate check demo test test-slow test-lowest services lint bench pins

generate: $(BASE)
	$(BIN)/geocontract generate
	$(BIN)/geocontract schema > docs/spec.schema.json

check: $(BASE)
	$(BIN)/geocontract generate --check

demo: generate
	$(BIN)/python demo/build_town.py demo/data
	$(BIN)/python -m demo.ask demo/data

test: $(DEV)
	$(PYTEST) -m 'not slow' $(PYTEST_FLAGS)

test-slow: $(DEV) $(SERVICES)
	$(PYTEST) -m slow $(PYTEST_FLAGS)

# Tries the lowest version that is declared of each dependency.
test-lowest: $(DEV)
	$(BIN)/python tests/lowest_versions.py .venv/lowest

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# pip compiled the peers when it installed them, but not this editable package.
bench: $(DEV)
	$(INSTALL) --group bench
	$(BIN)/python -m compileall -q generator
	$(BIN)/python -m benchmarks.generation
	$(BIN)/python -m benchmarks.validation
	$(BIN)/python -m benchmarks.files
	$(BIN)/python -m benchmarks.formats
	$(BIN)/python -m benchmarks.parquet
	$(CLUSTER) $(BIN)/python -m benchmarks.postgis
	$(CLUSTER) $(BIN)/python -m benchmarks.scope
	$(CLUSTER) $(BIN)/python -m benchmarks.city
	$(CLUSTER) $(BIN)/python -m benchmarks.city_growth
	$(BIN)/python -m benchmarks.map
	$(BIN)/python -m benchmarks.log_report
	$(BIN)/python -m benchmarks.soak

# Moves every pin to the newest release that pyproject.toml allows.
pins: $(DEV)
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --group bench --universal --upgrade \
		--python-version 3.11 --no-header --no-annotate --quiet --output-file constraints.txt

# Real servers for the slow tests, apart because their pins clash with ours. The routers' wheels
# ask for Python 3.12, but only the programs inside them are run.
services: $(SERVICES)
$(SERVICES):
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet pygeoapi==0.21.0 osmium==4.4.0
	$(@D)/bin/pip install --quiet --python-version 3.12 --only-binary :all: --no-deps \
		--target $(@D)/routers pyvalhalla==3.9.1 osrm-bindings==26.10.0
	touch $@

$(BASE): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --upgrade pip
	$(INSTALL) --editable .
	touch $@

$(DEV): $(BASE)
	$(INSTALL) --editable '.[postgis,mcp,redis]' --group dev
	touch $@
