# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Tests start rbot thousands of times, and Python may have been told to keep no bytecode.
PYTEST := $(BIN)/python -m compileall -q bot site reporter analyzers retrieval && \
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-slow test-all lint bench docs images

demo: .venv/core.installed
	$(BIN)/rbot demo

test: .venv/test.installed
	$(PYTEST) -m "not slow"

test-slow: .venv/dev.installed
	.ci/tools
	.ci/postgres
	$(PYTEST) -m slow

test-all: .venv/dev.installed test test-slow

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev.installed
	$(BIN)/python benchmarks/run.py

docs: .venv/core.installed
	$(BIN)/python docs/generate.py

images: .venv/dev.installed
	$(BIN)/python docs/images/make.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[$*]"
	touch $@
