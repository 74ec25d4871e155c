PYTHON ?= python3
BIN := .venv/bin
BENCHMARKS ?= fit command read inference live start load rush

.PHONY: run test test-fast lint bench

run: .venv/run-ready
	$(BIN)/python -m logreg

test: .venv/dev-ready
	$(BIN)/python -m pytest

# Everything but the browser tests, which take most of the time.
test-fast: .venv/dev-ready
	$(BIN)/python -m pytest --ignore=tests/browser

lint: .venv/dev-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=. $(BIN)/lint-imports

bench: .venv/dev-ready
	status=0; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || status=1; done; exit $$status

# --clear replaces an environment that another Python, or a failed install, has left behind.
.venv/run-ready: requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "logreg needs Python 3.11 or later, but $(PYTHON) is: $$($(PYTHON) --version 2>&1)"; \
		echo "Install a newer Python and name it, for example: make run PYTHON=python3.12"; \
		exit 1; \
	}
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $@

.venv/dev-ready: .venv/run-ready requirements-dev.txt
	$(BIN)/python -m pip install --quiet -r requirements.txt -r requirements-dev.txt
	touch $@
