PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder
# A .venv that is there already is kept, with its Python and its build of torch.
HAS_VENV = $(wildcard $(BIN)/pip)

.PHONY: catalogue pictures install install-dev check-python demo test quick lint bench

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
	$(PYTEST)

quick: install-dev
	$(PYTEST) --quick

catalogue: install
	$(BIN)/python -m server.translations.extraction

pictures: install-dev
	$(BIN)/python -m tests.browser.pictures

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# These give quality, counts or processor time, so two run at once. The longest come first.
PAIRED := kills icd_quality rank_labels rank_draw ranking files icd_gpu rank_speed rank_thresholds \
	identifiers icd_aggregation rank_offers splitting icd10_groups code_finder icd_intervals \
	icd_intervals_real denied_phrases familiarity findings findings_page
# These give wall time, so each has the machine to itself.
ALONE := rank_notes rank_notes_varied rank_notes_large import_speed overview search scores screen load rank_queue \
	icd_scale contention icd_scale_sentences search_postgresql contention_postgresql cut_links
BENCHMARKS := $(addprefix bench-,$(PAIRED) $(ALONE))
RESULTS := build/bench
RECORD = @benchmarks/record $(RESULTS)/$(@:bench-%=%).txt
RUN = $(RECORD) $(BIN)/python
ONE_THREAD = $(RECORD) OMP_NUM_THREADS=1 $(BIN)/python
SETS = $(or $(DATA),$(error Name the folder of the public data sets: make $(MAKECMDGOALS) DATA=FOLDER))

.PHONY: bench-paired bench-alone $(BENCHMARKS)
$(BENCHMARKS): | install-dev

# Every figure in docs/figures. It needs what .ci/run installs, iproute2, root and a quiet machine.
bench: install-dev
	@test -d $(SETS) || { echo "There is no folder $(DATA)."; exit 1; }
	@rm -f $(RESULTS)/*.txt
	@$(MAKE) -sk -j1 bench-paired bench-alone; status=$$?; \
	grep -E '^(Ended|FAILED) ' $(RESULTS)/*.txt; exit $$status

bench-paired:
	@$(MAKE) -sk -j2 --output-sync=target $(addprefix bench-,$(PAIRED)) DATA=$(SETS)
bench-alone:
	@$(MAKE) -sk -j1 $(addprefix bench-,$(ALONE)) DATA=$(SETS)

bench-splitting: ; $(RUN) -m benchmarks.splitting $(SETS)
bench-identifiers: ; $(RUN) -m benchmarks.identifiers $(SETS) --speed
bench-ranking: ; $(ONE_THREAD) -m benchmarks.ranking $(SETS)
bench-rank_labels: ; $(ONE_THREAD) -m benchmarks.rank_labels $(SETS)
bench-rank_draw: ; $(ONE_THREAD) -m benchmarks.rank_draw $(SETS)
bench-rank_thresholds: ; $(ONE_THREAD) -m benchmarks.rank_thresholds $(SETS) --seeds 3
bench-denied_phrases: ; $(ONE_THREAD) -m benchmarks.denied_phrases
bench-rank_offers: ; $(ONE_THREAD) -m benchmarks.rank_offers $(SETS)
bench-rank_speed: ; $(ONE_THREAD) -m benchmarks.rank_speed $(SETS)
bench-rank_notes: ; $(ONE_THREAD) -m benchmarks.rank_notes $(SETS) --set icu-fi
bench-rank_notes_varied: ; $(ONE_THREAD) -m benchmarks.rank_notes $(SETS) --swapped 0.75 --notes 10000 --one-core
bench-rank_notes_large: ; $(ONE_THREAD) -m benchmarks.rank_notes $(SETS) --set icu-fi --notes 100000 --one-core --runs 1
bench-rank_queue: ; $(ONE_THREAD) -m benchmarks.rank_queue $(SETS) --phrases 10000000 --sweep 15
bench-icd_quality: ; $(ONE_THREAD) -m benchmarks.icd_quality $(SETS)
bench-icd_intervals: ; $(ONE_THREAD) -m benchmarks.icd_intervals
bench-icd_intervals_real: ; $(ONE_THREAD) -m benchmarks.icd_intervals --draws 20 --data $(SETS)
bench-familiarity: ; $(ONE_THREAD) -m benchmarks.familiarity $(SETS)
bench-findings: ; $(ONE_THREAD) -m benchmarks.findings $(SETS)
bench-findings_page: ; $(ONE_THREAD) -m benchmarks.findings_page
bench-icd_aggregation: ; $(ONE_THREAD) -m benchmarks.icd_aggregation $(SETS)
bench-icd_scale: ; $(RUN) -m benchmarks.icd_scale
bench-icd_scale_sentences: ; $(RUN) -m benchmarks.icd_scale --share 0.25 --sentences $(SETS)
bench-icd10_groups: ; $(RUN) -m benchmarks.icd10_groups $(SETS)
bench-code_finder: ; $(RUN) -m benchmarks.code_finder
bench-icd_gpu: ; $(ONE_THREAD) -m benchmarks.icd_gpu
bench-screen: ; $(RUN) -m benchmarks.screen $(SETS)
bench-load: ; $(RUN) -m benchmarks.load $(SETS)
bench-contention: ; $(RUN) -m benchmarks.contention
bench-contention_postgresql: ; $(RUN) -m benchmarks.contention --postgresql
bench-overview: ; $(RUN) -m benchmarks.overview
bench-search: ; $(RUN) -m benchmarks.search
bench-search_postgresql: ; $(RUN) -m benchmarks.search --postgresql
bench-scores: ; $(ONE_THREAD) -m benchmarks.scores
bench-files: ; $(RUN) -m benchmarks.files
bench-kills: ; $(ONE_THREAD) -m benchmarks.kills
bench-cut_links: ; $(ONE_THREAD) -m benchmarks.cut_links
bench-import_speed: $(RESULTS)/at-2a4a07c $(RESULTS)/at-1fde283
	$(RUN) -m benchmarks.import_speed $(SETS) --against $< --page-against $(lastword $^) --notes 10000 --set icu-fi

$(RESULTS)/at-%:
	rm -rf $@.part && mkdir -p $@.part
	git archive --output $@.part/source.tar $*
	tar -xf $@.part/source.tar -C $@.part && mv $@.part $@
