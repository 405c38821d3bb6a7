# Needs only Python 3.11+ and make. The first target that is run makes .venv and installs into it.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint accuracy intervals standard files speed

demo: .venv/installed
	@$(BIN)/dither demo

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

accuracy: .venv/installed
	$(BIN)/python benchmarks/accuracy.py $(ARGS)

intervals standard files: .venv/installed
	$(BIN)/python benchmarks/$@.py $(ARGS)

speed: .venv/installed benchmarks/.work/installed
	$(BIN)/python benchmarks/speed.py --opendp benchmarks/.work/bin/python $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(PIP) --constraint constraints.txt --editable '.[dev]'
	@touch $@

# OpenDP pins its own Polars, so it gets an environment of its own.
benchmarks/.work/installed:
	$(PYTHON) -m venv benchmarks/.work
	benchmarks/.work/bin/python -m pip install --quiet --disable-pip-version-check 'opendp[polars]==0.16.0'
	@touch $@
