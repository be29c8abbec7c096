PYTHON ?= python3
VENV ?= .venv
PYTEST = pytest --numprocesses auto --maxprocesses 4 --dist worksteal
LOWEST_TESTS = tests/readers tests/services/test_folder_contract.py tests/test_formats.py \
	$(patsubst %,tests/api/test_%.py,embedding frames zarr) tests/jobs/test_form_contract.py

.PHONY: demo docs test test-all test-lowest lint

demo: $(VENV)/.demo
	$(VENV)/bin/dask-sk demo

docs: $(VENV)/.docs
	$(VENV)/bin/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs . build/docs
	cp build/docs/README.html build/docs/index.html

test: $(VENV)/.test
	$(VENV)/bin/$(PYTEST) -m "not slow" $(PYTEST_ARGS)

test-all: $(VENV)/.test
	$(VENV)/bin/$(PYTEST) $(PYTEST_ARGS)

# A short suite, with every dependency at the lowest version that pyproject.toml allows.
test-lowest: .venv-lowest/.test
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-lowest/compiled \
		.venv-lowest/bin/$(PYTEST) $(LOWEST_TESTS)

.venv-lowest/.test: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	grep -oE '"[a-z][a-z0-9-]*(\[[a-z,]*\])?>=[0-9.]+' $< | sed -E '/setuptools/d; s/"|\[.*\]//g; s/>=/==/' > $@.txt
	.venv-lowest/bin/pip install --quiet --disable-pip-version-check --constraint $@.txt \
		--editable ".[embed,s3,slurm]" hypothesis pandas polars pytest-timeout pytest-xdist xarray
	touch $@

lint: $(VENV)/.test
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy dask_sk
	$(VENV)/bin/lint-imports --no-cache

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

# Each stamp is named after the extra that it installs.
$(VENV)/.demo $(VENV)/.docs $(VENV)/.test: $(VENV)/.%: pyproject.toml | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
