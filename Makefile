PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin

.PHONY: run test lint bench endurance setup test-setup torch wheel prove-wheel bundle

run: setup
	$(BIN)/workbench $(FILE)

# Where PYTHONDONTWRITEBYTECODE is set, each process that a test starts would compile our source.
test: test-setup
	$(BIN)/python -m compileall -q workbench
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m tests.benchmarks $(ONLY)

endurance: setup
	$(BIN)/python -m tests.benchmarks.endurance $(SEED)

setup: .venv/.installed
	@sh packaging/system-libraries.sh

test-setup: .venv/.installed
	@sh packaging/system-libraries.sh --tests

torch: .venv/.installed
	$(BIN)/pip install --quiet torch==2.13.0

wheel: .venv/.installed
	rm -f dist/*.whl
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .

prove-wheel: wheel test-setup
	clean=$$(mktemp -d) && trap 'rm -rf "$$clean"' EXIT && \
	$(PYTHON) -m venv "$$clean" && "$$clean/bin/pip" install --quiet dist/*.whl && \
	packaging/prove.sh "$$clean/bin/workbench"

bundle: wheel setup
	$(BIN)/python packaging/bundle.py dist/*.whl dist

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
