PYTHON ?= python3
BIN := .venv/bin
# Generating needs only the package. Tests and linters need the extras and the dev group too.
BASE := .venv/base.stamp
DEV := .venv/dev.stamp
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: generate check test lint pins

generate: $(BASE)
	$(BIN)/geocontract generate
	$(BIN)/geocontract schema > docs/spec.schema.json

check: $(BASE)
	$(BIN)/geocontract generate --check

test: $(DEV)
	$(BIN)/pytest $(PYTEST_FLAGS)

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Moves every pin to the newest release that pyproject.toml allows.
pins: $(DEV)
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --universal --upgrade \
		--python-version 3.11 --no-header --no-annotate --quiet --output-file constraints.txt

$(BASE): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --upgrade pip
	$(INSTALL) --editable .
	touch $@

$(DEV): $(BASE)
	$(INSTALL) --editable '.[postgis,mcp,redis]' --group dev
	touch $@
