# Every target sets up .venv by itself. PYTHON=/path/to/python chooses the interpreter.
PYTHON ?= python3
RUN := "$(PYTHON)" run.py
BIN := .venv/bin

# The folder of real data that some studies need; see docs/validation.md.
DATA ?= ../shared/data

# A command that runs the Windows build of Python, and what pytest is given there; see CONTRIBUTING.md.
WINE_PYTHON ?= ../shared/windows-python
TESTS ?= tests

.PHONY: demo test lint install test-windows notebooks docs bench validate validate-real studies verdicts causal mcgurk

demo test lint install:
	$(RUN) $@

# Under Wine, the Haswell code of NumPy's OpenBLAS crashes on large matrices, with or without avbayes.
test-windows: install
	$(WINE_PYTHON) --install --constraint constraints.txt 'avbayes[test]'
	OPENBLAS_CORETYPE=Sandybridge $(WINE_PYTHON) -m pytest $(TESTS)

notebooks:
	$(RUN) install --extra notebooks
	$(BIN)/python notebooks/run.py

docs:
	$(RUN) install --extra docs
	$(BIN)/sphinx-build --fail-on-warning --quiet --fresh-env --conf-dir docs . build/site

bench:
	$(RUN) install --extra bench
	$(BIN)/python benchmarks/least_squares.py
	$(BIN)/python benchmarks/commands.py --data $(DATA)
	$(BIN)/python benchmarks/bayes.py --data $(DATA)
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/compiling.py

validate: install
	$(BIN)/python validation/calibration.py
	$(BIN)/python validation/intervals.py

validate-real: install
	$(BIN)/python validation/convergence.py --data $(DATA)
	$(BIN)/python validation/brute_force.py --data $(DATA)
	$(BIN)/python validation/priors.py --data $(DATA)
	$(BIN)/python validation/experiments.py --data $(DATA)
	$(BIN)/python validation/scouts.py --data $(DATA)

causal:
	$(RUN) install --extra bench
	$(BIN)/python validation/causal_simulated.py
	$(BIN)/python validation/causal.py --data $(DATA)

mcgurk: install
	$(BIN)/python validation/mcgurk.py --data $(DATA)

verdicts: install
	$(BIN)/python validation/verdicts.py

studies: install
	$(BIN)/python validation/recovery.py --replications 5
	$(BIN)/python validation/mixture.py --replications 10
	$(BIN)/python validation/share_prior.py --replications 25
	$(BIN)/python validation/vowel_assumptions.py
