PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SCAT := $(BIN)/scat
PUBLISH := $(SCAT) report --figures-only

.PHONY: demo test lint

demo: $(VENV)/.base
	$(SCAT) evaluate digits

test: $(VENV)/.test
	$(BIN)/python -m pytest $(PYTEST_ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.base: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# One marker file for each installed extra.
$(VENV)/.%: $(VENV)/.base
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
