PYTHON ?= python3
BIN := .venv/bin
ARGS ?=

.PHONY: run test quick lint tools package pins simulate bench clean

run: .venv/.local ## A whole index on this machine. ARGS=--exit stops after the sample installs.
	$(BIN)/wheel-index local $(ARGS)

# More than the cores, since many tests wait for a server.
WORKERS ?= $(shell $(PYTHON) -c 'import os; print(min(os.cpu_count(), 8) + 2)')
test: lint ## The linters, the type checker and every test. ARGS go to pytest.
	$(BIN)/pytest -n $(WORKERS) --dist loadfile --no-loadscope-reorder $(ARGS)

quick: lint ## The linters, and the tests that need no server.
	$(BIN)/pytest -n auto -m "not slow" tests/test_*.py tests/rules tests/runtime tests/indexing tests/operations tests/simulation $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

tools: .venv/.dev ## Fetches the programs that some tests need into .tools/.
	scripts/fetch-tools

package: | $(BIN)/uv ## Builds dist/lambda-arm64.zip, which the Terraform module deploys.
	$(BIN)/python scripts/package.py $(ARGS)

pins: | $(BIN)/uv ## Pins the zip's dependencies. ARGS=--upgrade moves them to the newest.
	$(BIN)/uv pip compile --quiet pyproject.toml --python $(BIN)/python --python-version 3.13 \
		--python-platform aarch64-manylinux_2_34 --generate-hashes --no-annotate \
		--custom-compile-command 'make pins' --output-file scripts/lambda-requirements.txt $(ARGS)

SCHEDULES ?= 10000
FIRST_SEED ?= 0
simulate: .venv/.dev ## Runs seeded schedules of races and crashes.
	$(BIN)/python -m tests.simulation $(SCHEDULES) --first-seed $(FIRST_SEED) $(ARGS)

bench: .venv/.dev ## Measures speed and memory on MinIO. Needs `make tools`.
	$(BIN)/python -m tests.benchmarks $(ARGS)

clean:
	rm -rf .venv .tools build dist

$(BIN)/uv:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: set PYTHON")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.local .venv/.dev: .venv/.%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --upgrade-package pip --editable '.[$*]'
	touch $@
