PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint installed oldest newest

# The demo split leaks, so the scan's exit status is 1.
demo: .venv/.tool
	rm -rf demo
	$(BIN)/lineage-audit simulate demo --train 60 --independent 40 --nearby 5 --exact 2 --rerenders 3 \
		--kinds recompressed,recoloured,background,rotated_zoomed,tilted --no-development
	$(BIN)/lineage-audit scan demo/train demo/test --out demo/report || test $$? -eq 1

test: .venv/.dev
	$(BIN)/pytest -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The oldest Python with the lowest dependencies that are declared, and the newest with the highest.
installed: .venv/.dev
	$(MAKE) --jobs 2 --output-sync oldest newest

oldest:
	PATH="$(abspath $(BIN)):$$PATH" .ci/installed 3.11 lowest-direct

newest:
	PATH="$(abspath $(BIN)):$$PATH" .ci/installed 3.13 highest

.venv/.tool: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.tool
	$(BIN)/pip install --quiet --editable ".[cluster,dev,study]" torch==2.13.0
	touch $@
