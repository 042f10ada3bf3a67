PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: setup demo test lint pins

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@command -v $(PYTHON) >/dev/null || { echo "oceancast needs $(PYTHON): install it, or try make PYTHON=/path/to/it"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	@touch $@

demo: setup
	@$(BIN)/oceancast demo

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pin what .venv holds now. A build tag such as +cpu is dropped, so each machine gets its own build.
pins:
	$(BIN)/pip list --format freeze --exclude oceancast --exclude pip | sed 's/+.*//' > constraints.txt
