PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint benchmark

run: .venv/installed
	$(BIN)/mfwm $(ARGS)

test: .venv/installed-for-tests
	command -v chromium >/dev/null || $(BIN)/playwright install chromium
	$(BIN)/python -m compileall -q mfwm # once, and not in each of the processes that tests start
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile $(ARGS)

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/installed
	$(BIN)/mfwm benchmark $(ARGS)

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("mfwm needs Python 3.11 or later. Name one: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	@echo "Installing mfwm's Python packages into .venv (once)"
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	@touch $@

.venv/installed-for-tests: .venv/installed tests/requirements.txt
	$(BIN)/pip install --quiet --disable-pip-version-check -r tests/requirements.txt
	@touch $@
