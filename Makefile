PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test lint bench

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@echo "Installing Wardrank into .venv. The first time takes a few minutes."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
	@touch $@

demo: install
	$(BIN)/wardrank demo $(if $(PORT),--port $(PORT))

test: install
	$(BIN)/pytest -n 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every figure in docs/figures. It takes about an hour, and needs Chromium and a quiet machine.
bench: install
	$(if $(DATA),,$(error Name the folder of the public data sets: make bench DATA=FOLDER))
	$(BIN)/python -m benchmarks.splitting $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.ranking $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.rank_labels $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.rank_speed $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.rank_queue $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.icd_quality $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.icd_aggregation $(DATA)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.icd_scale
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.icd_gpu
	$(BIN)/python -m benchmarks.screen $(DATA)
	$(BIN)/python -m benchmarks.load $(DATA)
	$(BIN)/python -m benchmarks.overview
	$(BIN)/python -m benchmarks.files
	$(BIN)/python -m benchmarks.kills
