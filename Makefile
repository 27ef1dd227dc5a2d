PYTHON ?= python3
BIN := .venv/bin

.PHONY: test coverage lint demo benchmarks

test: lint coverage
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n 2

# Coverage sees into kernels only when they are not compiled.
coverage: .venv/installed
	NUMBA_DISABLE_JIT=1 $(BIN)/pytest -q -n 2 --cov=bellmark --cov-fail-under=90

benchmarks: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --group peers
	$(BIN)/python -m benchmarks

demo: .venv/installed
	mkdir -p out
	$(BIN)/bellmark learn egg-drop --set floors=100 --plot out/egg-drop.png --report out/egg-drop.html

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --constraint constraints.txt --editable . --group dev
	touch $@
