# Paddle has no build for a later Python, so take the newest one here that it has.
PYTHON ?= $(shell for p in python3.13 python3.12 python3.11 python3.10 python3; do \
	$$p -c '' 2>/dev/null && break; done; echo $$p)
VENV ?= .venv
LOWEST ?= .venv-lowest
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
READY := $(VENV)/.ready
# Two workers share the cores, so idle threads must not spin.
PYTEST := OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 \
	$(BIN)/python -m pytest -q --numprocesses 2 --dist worksteal

.PHONY: notebooks setup demo test test-all test-lowest lint

setup: $(READY)

$(INSTALLED): setup.cfg
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) -e ".[dev]"
	touch $@

$(READY): $(INSTALLED)
	$(BIN)/paddle-gnn install-pgl
	touch $@

demo: $(READY)
	$(BIN)/paddle-gnn train cora --model sgc
	$(BIN)/paddle-gnn train cora --model gcn --engine pgl

test: $(READY)
	$(PYTEST) -m "not slow"

test-all: $(READY)
	$(PYTEST)

# The tests at the lowest versions that setup.cfg allows: make test-lowest PYTHON=python3.10
test-lowest:
	test -x $(LOWEST)/bin/python || $(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/python scripts/lowest_versions.py > $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pip install --quiet --constraint $(LOWEST)/pins.txt -e ".[dev]"
	$(LOWEST)/bin/python -m pytest -q

notebooks: $(READY)
	$(BIN)/python scripts/run_notebooks.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
