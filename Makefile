PYTHON ?= python3
BIN := .venv/bin

.PHONY: test lint

test: .venv/.dev
	$(BIN)/pytest -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.tool: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.tool
	$(BIN)/pip install --quiet --editable ".[cluster,dev,study]" torch==2.13.0
	touch $@
