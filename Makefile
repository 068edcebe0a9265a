# The Python that .python-version names, or else the default one. If that version is missing,
# pyenv runs none in this folder, hence the `cd`.
LOCATE := -c 'import sys; print(sys.executable)'
PYTHON ?= $(shell python$$(cat .python-version) $(LOCATE) 2>/dev/null || (cd / && python3 $(LOCATE)))
BIN := .venv/bin

.PHONY: demo test test-oldest test-wine lint bench

demo: .venv/installed
	mkdir -p out
	$(BIN)/mato train examples/customers.csv --target churned -o out/customers.mato
	$(BIN)/mato rank out/customers.mato examples/new_customers.csv --top 10

test: .venv/installed-test
	$(BIN)/pytest -n 2 --dist worksteal

# The same tests on the oldest release of each dependency that pyproject.toml allows.
test-oldest: | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python out/oldest
	$(BIN)/uv pip install --quiet --python out/oldest --resolution lowest-direct --editable ".[test]"
	out/oldest/bin/pytest -n 2 --dist worksteal

# The tutorials on Windows' Python, from Linux. See docs/platforms.md.
test-wine:
	tests/platforms/wine.sh

lint: .venv/installed-lint .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python benchmarks/run.py

$(BIN)/pip:
	"$(PYTHON)" -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
