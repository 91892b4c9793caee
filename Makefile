# `make` builds the site, `make test` checks the project. Both first set up .venv/ if it is missing or out of date.

# `make CONDA=` takes a plain venv even where one of these is installed.
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(if $(shell command -v $(tool)),$(tool))))
PYTHON ?= python3
BIN := .venv/bin

.PHONY: site env docs from-r bench test quick windows crossings lint oldest pins reference

site: env
	@$(BIN)/verosim run

env: .venv/.packages

test: lint
	$(BIN)/pytest --numprocesses auto --dist loadfile

# The tests that take under a second each. If the slowest that it prints take longer: pytest --list-slow FILE.
quick: env
	$(BIN)/pytest --numprocesses auto --dist loadfile -m "not slow" --durations 3

# The tests, with the Windows build of Python under Wine. Those that need Quarto, a browser, Git or Slurm skip.
# The script takes a checkout and Python's arguments, and runs that Python with the checkout's packages.
VEROSIM_WITH_WINDOWS ?= ../shared/tools/with-windows
TESTS ?= tests
windows:
	@test -f "$(VEROSIM_WITH_WINDOWS)" || { echo "Set VEROSIM_WITH_WINDOWS to a script that runs Python under Wine."; exit 1; }
	@# Wine 8 claims to be Windows 7, and Python's worker processes then hang.
	bash "$(VEROSIM_WITH_WINDOWS)" . -c "import subprocess; subprocess.run('winecfg -v win10', check=True)"
	bash "$(VEROSIM_WITH_WINDOWS)" . -m pytest $(TESTS)

# Analyses drawn at random with a planted truth: so many times the sample that `make test` runs.
TIMES ?= 30
crossings: env
	VEROSIM_CROSSINGS=$(TIMES) $(BIN)/pytest --numprocesses auto tests/crossings

lint: env
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/mypy

# Side by side with the R and Python tools, which get an environment of their own. Needs conda.
bench: site .peers/.installed
	$(BIN)/python benchmarks/side_by_side.py .peers $(WORK)

.peers/.installed: benchmarks/environment.yml benchmarks/requirements.txt | env
	@test -n "$(CONDA)" || { echo "The peers need micromamba, mamba or conda."; exit 1; }
	rm -rf .peers && $(CONDA) env create --yes --quiet --prefix "$(CURDIR)/.peers" --file $<
	$(INSTALL) --target .peers/python --requirement benchmarks/requirements.txt
	touch $@

BUILDER := PYTHONPATH=docs $(BIN)/python -m builder

# The manual as a site, in docs/_site/.
docs: env
	$(BUILDER) site

# What the manual takes from the code: the config's and Python's references, and the gallery's rows and findings.
reference: env
	$(BIN)/python -m verosim.study.reference docs
	$(BUILDER) api
	$(BUILDER) gallery

# Runs each R snippet of docs/from-r.md. Needs conda.
from-r: .peers/.installed
	$(BUILDER) r .peers/bin/Rscript

# Keeps each version that still fits pyproject.toml. Needs uv.
pins: env
	PATH="$(BIN):$$PATH" uv pip compile pyproject.toml --extra test --extra slurm --universal --python-version 3.11 \
		--fork-strategy fewest --no-header --no-annotate --quiet --output-file requirements.txt

# The tests of everyday use, with the lowest version of each dependency that pyproject.toml allows. Needs uv.
OLDEST := .venv/oldest
oldest: env
	PATH="$(BIN):$$PATH" uv venv --quiet --clear --python $(BIN)/python $(OLDEST)
	PATH="$(BIN):$$PATH" uv pip install --quiet --python $(OLDEST) --resolution lowest-direct --editable .
	PATH="$(BIN):$$PATH" uv pip install --quiet --python $(OLDEST) --editable '.[test]'
	PATH="$$PATH:$(CURDIR)/$(BIN)" $(OLDEST)/bin/pytest tests/datasets tests/site/test_written_pages.py \
		tests/workflow/test_init.py tests/workflow/test_docs.py

# A copy of environment.yml marks the environment, so that a checkout which only touches the file rebuilds nothing.
.venv/.base: environment.yml
ifneq ($(CONDA),)
	cmp -s $< $@ || { rm -rf .venv && $(CONDA) env create --yes --quiet --prefix "$(CURDIR)/.venv" --file $<; }
else
	@$(PYTHON) -c 'import sys; sys.exit("verosim needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	cmp -s $< $@ || $(PYTHON) -m venv --clear .venv
endif
	cp $< $@

UV := $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode
INSTALL := $$(test -x $(BIN)/uv && echo $(UV) || echo $(BIN)/python -m pip install) --quiet

.venv/.packages: .venv/.base requirements.txt pyproject.toml
	@echo "Installing the packages of requirements.txt"
	@$(INSTALL) --requirement requirements.txt
	@$(INSTALL) --no-deps --no-build-isolation --editable .
	@test -x $(BIN)/quarto || command -v quarto >/dev/null || $(INSTALL) --editable '.[quarto]' >/dev/null 2>&1 \
		|| echo "The site needs Quarto: install it from https://quarto.org/docs/get-started/ and run make again."
	touch $@
