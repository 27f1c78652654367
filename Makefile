PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test quick lint benchmark

run: .venv/installed
	$(BIN)/mfwm $(ARGS)

test: .venv/installed-for-tests
	command -v chromium >/dev/null || $(BIN)/playwright install chromium
	$(BIN)/python -m compileall -q mfwm # once, and not in each of the processes that tests start
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile $(ARGS)

# No Stan, no browser and no real data. The slower tests of files and agents are left to `make test`.
QUICK := tests/agents tests/charts/test_task_charts.py tests/models/test_design.py tests/models/test_mixing.py \
	tests/planning/test_simulated_studies.py tests/test_imports.py tests/test_labels.py tests/trials tests/ui \
	$(patsubst %,tests/reading/test_%.py,cost designs file_kinds known layouts mistakes participants seams tasks)

quick: .venv/installed-for-tests
	MFWM_REAL_DATA=none OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -r fE -n 2 $(QUICK) $(ARGS)

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/mfwm benchmark $(ARGS) # as in the worker, the cores are Stan's

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("mfwm needs Python 3.11 or later. Name one: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	@echo "Installing mfwm's Python packages into .venv (once)"
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	@touch $@

.venv/installed-for-tests: .venv/installed tests/requirements.txt
	$(BIN)/pip install --quiet --disable-pip-version-check -r tests/requirements.txt
	@touch $@
