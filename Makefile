PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-slow lint benchmark weights

demo: .venv/.installed
	$(BIN)/canalscan demo --out demo

test: .venv/.installed-dev
	$(BIN)/pytest -m 'not slow' --numprocesses 3 --dist loadfile

test-slow: .venv/.installed-dev
	$(BIN)/pytest -m slow --numprocesses 2 --dist worksteal

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --pythonpath $(BIN)/python

benchmark: .venv/.installed-dev
	$(BIN)/python benchmarks/throughput.py

# DATA holds cracks/open and flights/brighton; see docs/model-card.md.
weights: .venv/.installed
	$(BIN)/python -m canalscan.tasks.pretrain $(DATA) tasks/models/weights/cracknet.safetensors

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv; the first time takes a few minutes."
	$(INSTALL) .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv; the first time takes a few minutes."
	$(INSTALL) '.[dev]'
	touch .venv/.installed $@
