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
platforms: .venv/installed-platforms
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

# A .venv that an older Python made is made afresh.
RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
.PHONY: venv
venv:
	@$(BIN)/python $(RECENT) 2>/dev/null || { \
	  $(PYTHON) $(RECENT) || { \
	    echo "twocoin needs Python 3.11 or later, and $(PYTHON) is $$($(PYTHON) --version 2>&1)."; \
	    echo "Install a newer one, and name it: make $(MAKECMDGOALS) PYTHON=python3.13"; \
	    exit 1; }; \
	  $(PYTHON) -m venv --clear .venv; }
	@test -x $(BIN)/pip || $(BIN)/python -m ensurepip --default-pip

.venv/installed: pyproject.toml | venv
	@echo "Installing twocoin and its libraries into .venv. This takes a minute or two, once."
	$(BIN)/python -m pip install --editable .
	touch $@

.venv/installed-%: pyproject.toml | venv
	@echo "Installing twocoin[$*] into .venv. This takes a few minutes, once."
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

node_modules/.installed: package-lock.json | .venv/installed-dev
	$(BIN)/python tests/install_programs.py npm
	npm ci --no-audit --no-fund
	touch $@
