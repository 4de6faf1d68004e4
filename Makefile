PYTHON ?= python3
BIN := .venv/bin
# A .venv that is there already is kept, with its Python and its build of torch.
HAS_VENV = $(wildcard $(BIN)/pip)

.PHONY: catalogue install install-dev check-python demo test lint bench

install: .venv/installed
install-dev: .venv/installed-dev

.venv/installed-dev: EXTRAS := [dev]
.venv/installed .venv/installed-dev: pyproject.toml constraints.txt | check-python
	@echo "Installing Wardrank into .venv. The first time takes a few minutes."
	$(if $(HAS_VENV),,$(PYTHON) -m venv .venv)
	$(BIN)/pip install --constraint constraints.txt --editable ".$(EXTRAS)"
	@touch .venv/installed $@

# pip would refuse too, but only once there is a .venv of the wrong Python.
check-python:
	@$(if $(HAS_VENV),$(BIN)/python,$(PYTHON)) -c 'import sys; v = sys.version_info[:3]; \
	sys.exit(0 if (3, 11, 2) <= v < (3, 14) else "Wardrank needs Python 3.11.2 to 3.13, not %d.%d.%d. \
	$(if $(HAS_VENV),Delete .venv and name,Name) one, as in: make $(MAKECMDGOALS) PYTHON=python3.13" % v)'

demo: install
	$(BIN)/wardrank demo $(if $(PORT),--port $(PORT))

test: install-dev
	$(BIN)/pytest -n 2 --dist worksteal

catalogue: install
	$(BIN)/python -m server.translations.extraction

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every figure in docs/figures. It takes about an hour, and needs Chromium and a quiet machine.
bench: install-dev
	$(if $(DATA),,$(error Name the folder of the public data sets: make bench DATA=FOLDER))
	$(BIN)/python -m benchmarks.splitting $(DATA)
	$(BIN)/python -m benchmarks.identifiers $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.ranking $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.rank_labels $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.rank_thresholds $(DATA) --seeds 3
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.rank_offers $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.rank_speed $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.rank_notes $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.rank_queue $(DATA) --phrases 10000000 --sweep 15
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.icd_quality $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.icd_aggregation $(DATA)
	$(BIN)/python -m benchmarks.icd_scale
	$(BIN)/python -m benchmarks.icd_scale --share 0.25 --sentences $(DATA)
	$(BIN)/python -m benchmarks.icd10_groups $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.icd_gpu
	$(BIN)/python -m benchmarks.screen $(DATA)
	$(BIN)/python -m benchmarks.load $(DATA)
	$(BIN)/python -m benchmarks.contention
	$(BIN)/python -m benchmarks.contention --postgresql
	$(BIN)/python -m benchmarks.overview
	$(BIN)/python -m benchmarks.search
	$(BIN)/python -m benchmarks.search --postgresql
	$(BIN)/python -m benchmarks.files
	$(BIN)/python -m benchmarks.import_speed $(DATA)
	$(BIN)/python -m benchmarks.kills
