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
	$(BIN)/lint-imports
	$(BIN)/pyright --pythonpath $(BIN)/python

benchmark: .venv/.installed-dev
	$(BIN)/python benchmarks/throughput.py

# DATA holds cracks/open, and SETS the larger sets; see docs/model-card.md.
PRETRAIN := $(BIN)/python -m canalscan.tasks.pretrain scratch/weights
ONE_CORE := --drawers 0 --pool 6000
weights: .venv/.installed-dev
	$(PRETRAIN) pack $(DATA) $(SETS)
	cp tasks/vision/networks/weights/cracknet.safetensors scratch/weights/
	$(PRETRAIN) cracknet $(ONE_CORE) --minutes 50 --batch 10 --rate 1.2e-3
	$(PRETRAIN) scout $(ONE_CORE) --minutes 13 --batch 12
	$(PRETRAIN) strips --minutes 15
	$(PRETRAIN) lines --minutes 8 --batch 16
	$(PRETRAIN) clarity $(ONE_CORE) --minutes 20 --batch 20
	$(PRETRAIN) features --minutes 40
	$(PRETRAIN) surface --minutes 8 --batch 24
	$(PRETRAIN) glances --minutes 9
	$(PRETRAIN) glance --minutes 6 --batch 16
	$(PRETRAIN) export tasks/vision/networks/weights

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Python compiles what it imports, and keeps that. Compiling the rest would add 0.2 GB.
unexport PYTHONDONTWRITEBYTECODE
.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv; the first time takes a few minutes."
	$(INSTALL) . --no-compile
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv; the first time takes a few minutes, and PyTorch several GB."
	$(INSTALL) '.[dev]'
	touch .venv/.installed $@
