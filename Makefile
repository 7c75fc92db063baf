PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test platforms check bench

demo: .venv/installed
	$(BIN)/twocoin demo

# Tests whose programs are missing, such as Firefox or npm, are skipped and listed at the end.
test: .venv/installed-dev
	-$(MAKE) node_modules/.installed
	$(BIN)/python tests/install_programs.py chromium
	$(BIN)/python -m compileall -q twocoin client estimator collector
	$(BIN)/pytest -n 2 --dist worksteal -r fEs

# The slow tests with other platforms' programs: Windows under Wine, R, a certificate authority.
platforms: .venv/installed-dev
	$(BIN)/python tests/install_programs.py chromium pebble r-base wine gcc-mingw-w64-x86-64-win32
	$(BIN)/pytest tests/platforms -r fEs

check: .venv/installed-dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/biome ci .

bench: .venv/installed-bench
	$(BIN)/python tests/install_programs.py wrk chromium
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

node_modules/.installed: package-lock.json | .venv/installed-dev
	$(BIN)/python tests/install_programs.py npm
	npm ci --no-audit --no-fund
	touch $@
