PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt

.PHONY: demo test bench soak tagger libraries reference constraints

demo: .venv/.demo
	$(BIN)/tweetlake demo

test: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --dist loadgroup

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ONLY)

soak: .venv/.test
	$(BIN)/python -m tests.faults.kills 1000
	$(BIN)/python -m tests.faults.fuzz $(or $(INPUTS),1000000)
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$$(mktemp -d) $(BIN)/python -m tests.faults.both_ways $(or $(INPUTS),1000000)

tagger: .venv/.train
	$(BIN)/python -m training.train_tagger

reference: .venv/.test
	$(BIN)/python -m tests.reference

libraries:
	cd page_libraries && npm install --no-package-lock && node build.js

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra all --group test --group bench --group soak --group train pyproject.toml --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.demo: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[charts]'
	touch $@

.venv/.%: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[all]' --group $*
	touch $@
