PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint pins

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "oceancast needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	@touch $@

demo: setup
	@$(BIN)/oceancast demo

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pin what .venv holds now. A build tag such as +cpu is dropped, so each machine gets its own build.
# The pins that differ between Pythons are kept, and are changed by hand.
pins:
	by_python=$$(grep python_version constraints.txt); { echo "$$by_python"; $(BIN)/pip list \
		--format freeze $(foreach name,oceancast pip earthaccess icechunk,--exclude $(name)); } \
		| sed 's/+.*//' | sort --ignore-case --stable --field-separator = --key 1,1 > constraints.txt
