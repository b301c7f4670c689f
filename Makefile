PYTHON ?= python3
VENV ?= .venv
LOWEST ?= .venv-lowest
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: notebooks setup demo test test-lowest lint

setup: $(READY)

$(READY): setup.cfg
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	$(BIN)/paddle-gnn install-pgl
	touch $@

demo: $(READY)
	$(BIN)/paddle-gnn train cora
	$(BIN)/paddle-gnn train cora --model gcn --engine pgl

test: $(READY)
	$(BIN)/python -m pytest -q

# The tests at the lowest versions that setup.cfg allows: make test-lowest PYTHON=python3.10
test-lowest:
	test -x $(LOWEST)/bin/python || $(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/python scripts/lowest_versions.py > $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pip install --quiet --constraint $(LOWEST)/pins.txt -e ".[dev]"
	$(LOWEST)/bin/python -m pytest -q

notebooks: $(READY)
	$(BIN)/python scripts/run_notebooks.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
