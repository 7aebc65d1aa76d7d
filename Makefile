PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test docs

demo: .venv/run.stamp
	$(BIN)/polyfuse demo

test: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q polyfuse
	$(BIN)/pytest --numprocesses 2 --dist loadfile

docs: .venv/run.stamp
	$(BIN)/typer polyfuse.cli utils docs --name polyfuse --title Commands --output docs/commands.md

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[dev]'
	touch $@ .venv/run.stamp
