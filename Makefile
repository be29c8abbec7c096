PYTHON ?= python3
VENV ?= .venv

.PHONY: demo test lint

demo: $(VENV)/.demo
	$(VENV)/bin/dask-sk demo

test: $(VENV)/.test
	$(VENV)/bin/pytest --numprocesses auto --maxprocesses 4 $(PYTEST_ARGS)

lint: $(VENV)/.test
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy dask_sk
	$(VENV)/bin/lint-imports --no-cache

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

# Each stamp is named after the extra that it installs.
$(VENV)/.demo $(VENV)/.test: $(VENV)/.%: pyproject.toml | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
