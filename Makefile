PYTHON ?= python3
# Or docker, to test on the images of docker-compose.yml.
SERVERS ?= local
BIN := .venv/bin
LAYERS := models store streams batch

.PHONY: install demo test quick bounds faults lint bench

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/flaneur demo

# Integration tests spend much of their time waiting on servers, so three at once suit two cores.
# In the folders' order the slow fault run starts early, and does not end the run alone.
test: install
	$(BIN)/flaneur compile
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder \
		-m "not long" --servers $(SERVERS)

quick: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not server and not long"

# The engine's tests again, with every array index in its kernels checked.
bounds: install
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest --numprocesses 2 --dist loadfile \
		tests/models --ignore tests/models/papers

faults: install
	$(BIN)/flaneur compile
	FAULT_CHECKINS=1000000 OUTAGE_CHECKINS=200000 $(BIN)/pytest tests/faults -rP --show-capture=log

# mypy and import-linter read the package as it is installed, so link the layers into that shape.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/lint && mkdir -p build/lint/flaneur
	cd build/lint/flaneur && ln -s ../../../app/* $(addprefix ../../../,$(LAYERS)) .
	MYPYPATH=build/lint $(BIN)/mypy -p flaneur
	PYTHONPATH=build/lint $(BIN)/lint-imports --no-cache

# For example: make bench ARGS="--file checkins.csv --worlds city"
bench: install
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks $(ARGS)
