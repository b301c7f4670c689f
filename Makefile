PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: notebooks setup demo test lint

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

notebooks: $(READY)
	$(BIN)/python scripts/run_notebooks.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
