# Every target creates .venv if it needs to. In an environment of your own, such as conda's,
# add VENV= to use that instead.
PYTHON ?= python3
VENV ?= .venv

ifneq ($(VENV),)
INSTALLED := $(VENV)/.installed
BIN := $(abspath $(VENV))/bin/
export PATH := $(abspath $(VENV))/bin:$(PATH)
endif
RUN := "$(BIN)python" -m
PIP := $(RUN) pip install --quiet --disable-pip-version-check --constraint constraints.txt
# PyPI's torch for Linux brings gigabytes of NVIDIA's libraries, which only their GPUs need.
CPU_TORCH ?= https://download.pytorch.org/whl/cpu
TOO_OLD := zsl needs Python 3.11 or later. Install one, and name it if need be: PYTHON=python3.13
CHECK_PYTHON := $(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("$(TOO_OLD)")'
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1

.PHONY: book pages test lint notebook lab data results verify bench install clean

book: $(INSTALLED)  ## Execute every notebook and build _build/html
	$(RUN) book.support.build book $(ARGS)

test: $(INSTALLED)  ## Run the tests, and every notebook under nbmake with small parameters
	rm -rf tests/notebooks
	$(RUN) book.support.build small tests/notebooks
	$(ONE_THREAD) TQDM_DISABLE=1 $(RUN) pytest --nbmake -n 2 --dist worksteal $(ARGS)

pages: $(INSTALLED)  ## Check the built pages in Chromium
	$(RUN) pytest -q -n 2 tests/site/check_pages.py $(ARGS)

lint: $(INSTALLED)  ## Check style, types and the order of imports
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	"$(BIN)lint-imports"

notebook: $(INSTALLED)  ## Rerun one: make notebook NAME=aoac_updates ARGS="seed=1 lambda1=10"
	$(RUN) book.support.build rerun "$(NAME)" $(ARGS)

lab: $(INSTALLED)  ## Open the notebooks in JupyterLab
	$(RUN) pip show --quiet jupyterlab 2>/dev/null || $(RUN) pip install --editable ".[lab]"
	$(RUN) jupyterlab notebooks $(ARGS)

data: $(INSTALLED)  ## Build the recorded feature sets from their pinned sources
	$(RUN) book.experiments.recipes $(ARGS)

results: $(INSTALLED)  ## Regenerate the recorded results in book/results
	$(RUN) book.experiments.record $(ARGS)
	$(RUN) book.support.readme

verify: $(INSTALLED)  ## Recompute recorded accuracies, and fail if they differ
	$(RUN) book.experiments.verify $(ARGS)

bench: $(INSTALLED)  ## Time each job beside its baseline
	$(RUN) book.experiments.bench $(ARGS)
	$(RUN) book.support.readme

install: $(INSTALLED)

clean:
	rm -rf _build tests/notebooks

# Without Debian's python3-venv, a first attempt leaves an environment that has no pip.
$(VENV)/.installed: pyproject.toml
	@$(RUN) pip --version >/dev/null 2>&1 || { $(CHECK_PYTHON) && $(PYTHON) -m venv $(VENV); }
ifeq ($(shell uname)$(shell command -v nvidia-smi),Linux)
	$(PIP) --no-deps --no-index torch 2>/dev/null || $(PIP) --no-deps --index-url $(CPU_TORCH) torch \
		|| echo "No CPU build of torch was found; taking PyPI's, which is far larger."
endif
	$(PIP) --editable ".[book,test,extract,cluster]"
	touch $@
