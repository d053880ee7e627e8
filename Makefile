PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test test-fast lint

demo: .venv/.base
	$(BIN)/rarefind run example:digits --time 30s

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist worksteal

test-fast: .venv/.dev
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.base
	$(BIN)/pip install --quiet --editable ".[dev,deep]"
	touch $@
