PYTHON ?= python3
BIN := .venv/bin
JS := .venv/js/node_modules/.bin
# A worker for each core, with one thread each.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses=auto --maxprocesses=8

.PHONY: run test quick lint

run: .venv/.app
	$(BIN)/dsa app

test: .venv/.dev
	$(PYTEST) --dist=worksteal

quick: .venv/.dev
	$(PYTEST) --dist=worksteal -m "not slow" --ignore=tests/browser

lint: .venv/.dev .venv/.js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python tools/message_types.py
	$(JS)/tsc -p tools/jsconfig.json
	$(JS)/biome lint --error-on-warnings

.venv/.app: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -r requirements.txt -e .
	touch $@

.venv/.dev: .venv/.app requirements-dev.txt
	$(BIN)/python -m pip install -r requirements-dev.txt
	touch $@

# The browser's scripts are only checked. Nothing is built from them.
.venv/.js: Makefile | .venv/.app
	npm install --no-save --no-package-lock --prefix .venv/js typescript@5.9.3 @biomejs/biome@2.6.12
	touch $@
