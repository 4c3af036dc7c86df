PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs bench

# The main job, from nothing, in a folder of its own.
demo: .venv/.runtime
	@rm -rf build/demo && mkdir -p build/demo
	@cd build/demo && for command in "new reverse_sequence" check build "test --dtype f16"; do \
		printf '\n$$ opkit %s\n' "$$command"; ../../$(BIN)/opkit $$command || exit 1; \
	done

test: .venv/.dev
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	find opkit -name '*.h' -o -name '*.cpp' | xargs $(BIN)/clang-format --dry-run --Werror
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the reference pages and the report snapshots from the code.
docs: .venv/.dev
	UPDATE_SNAPSHOTS=1 $(BIN)/pytest -q -m snapshot

bench: .venv/.dev
	$(BIN)/python -m benchmarks.launches
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/mutations.py
	$(BIN)/python -m benchmarks.graphs

.venv/.runtime: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.dev: .venv/.runtime
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@
