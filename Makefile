PYTHON ?= python3
BIN := .venv/bin

SPEECH ?= ../shared/data/speech
ENCODER ?= $(wildcard ../shared/models/campplus.onnx)
PEERS := .venv/peers
LOWEST := .venv/lowest

.PHONY: demo test test-lowest docs bench

demo: .venv/run.stamp
	$(BIN)/polyfuse demo

test: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q polyfuse
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-lowest: .venv/lowest.stamp
	$(LOWEST)/bin/pytest $(TESTS)

docs: .venv/run.stamp
	$(BIN)/typer polyfuse.cli utils docs --name polyfuse --title Commands --output docs/commands.md

bench: .venv/dev.stamp .venv/peers.stamp
	$(BIN)/python -m compileall -q polyfuse
	$(BIN)/python -m benchmarks.speed --speech "$(SPEECH)" --peers $(PEERS)/bin/python \
		$(if $(ENCODER),--encoder "$(ENCODER)") $(SUITES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/peers.stamp: benchmarks/peers/requirements.txt | .venv/dev.stamp
	$(PYTHON) -m venv $(PEERS)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(PEERS)/bin/python --requirement $<
	touch $@

.venv/lowest.stamp: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --compile-bytecode --python $(LOWEST)/bin/python \
		--resolution lowest-direct --editable '.[dev]'
	touch $@

.venv/run.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[dev]'
	touch $@ .venv/run.stamp
