PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)
PIP := $(VENV)/bin/python -m pip install --quiet
PYTEST := $(VENV)/bin/python -m pytest --numprocesses 2 --dist loadfile

.PHONY: demo train lint test test-live snapshot

demo: $(VENV)/.base
	$(VENV)/bin/replaymap demo

train: $(VENV)/.train
	$(VENV)/bin/replaymap import runs/isles train/isles/*.csv
	$(VENV)/bin/replaymap train train/cpu.toml

lint: $(VENV)/.dev
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

test: $(VENV)/.dev
	$(PYTEST) -m 'not live'

test-live: $(VENV)/.live
	$(PYTEST) -m live

snapshot: $(VENV)/.base
	rm -rf snapshots/demo
	$(VENV)/bin/python -c 'from replaymap import demo; print(demo.build_snapshot("snapshots/demo"))'
	rm -f snapshots/demo/write.lock

# Each stamp file stands for an installation.

$(VENV)/.base: pyproject.toml
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	$(PIP) --editable .
	touch $@

$(VENV)/.train: $(VENV)/.base
	$(PIP) torch==2.13.0
	$(PIP) --editable '.[train]'
	touch $@

$(VENV)/.dev: $(VENV)/.train
	$(PIP) --editable '.[train,imagery,dev]'
	touch $@

$(VENV)/.live: $(VENV)/.dev
	scripts/install_system_packages.sh
	$(PIP) --editable '.[nominatim]'
	touch $@
