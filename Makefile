PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST ?= .venv-lowest
READY := $(VENV)/.installed
# table4 and figure3 have the jobs of table1, and walkpool needs files of your own.
RECIPES ?= $(filter-out table4 figure3 walkpool,$(basename $(notdir $(wildcard conf/experiment/*.yaml))))
RESULTS ?= outputs/reproduce

.PHONY: run setup test layout lowest lint docs bench gpu reproduce

run: $(READY)
	$(BIN)/python -m lp_bench model=sgcn dataset=pubmed

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt torch==2.13.0
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

test: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

# The report in a real browser and through pdflatex. On Debian it needs:
# apt-get install --no-install-recommends chromium texlive-latex-recommended poppler-utils
layout: $(READY)
	$(BIN)/pytest -m layout tests/reports

# The tests, on the lowest version of each library that pyproject.toml allows.
lowest: $(READY)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[all]"
	$(BIN)/uv pip install --quiet --python $(LOWEST) hypothesis polars pytest pytest-xdist
	$(LOWEST)/bin/pytest --numprocesses auto --maxprocesses 4

# The two reference pages, from the source.
docs: $(READY)
	$(BIN)/python scripts/reference.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python benchmarks/epochs.py

gpu: $(READY)
	$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('No CUDA device.')"
	$(BIN)/pytest tests/models/test_contract.py
	$(BIN)/python benchmarks/epochs.py
	$(BIN)/python benchmarks/epochs.py collab_size
	PYTHONPATH=benchmarks $(BIN)/python -m lp_bench --config-dir benchmarks/conf model=gcn dataset=ppa_size trainer.max_epochs=5

# Resumable. Narrow it with RECIPES="table2 figure2" and ARGS="runs=2 hydra/launcher=joblib".
reproduce: $(READY)
	@failed=0; for recipe in $(RECIPES); do \
	  $(BIN)/python -m lp_bench experiment=$$recipe hydra.sweep.dir=$(RESULTS)/$$recipe $(ARGS); \
	  status=$$?; [ $$status != 130 ] || exit 130; [ $$status = 0 ] || failed=1; \
	  $(BIN)/python -m lp_bench report runs=$(RESULTS)/$$recipe out=$(RESULTS)/$$recipe/report; \
	done; exit $$failed
