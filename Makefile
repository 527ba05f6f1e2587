# Each target makes the environment that it needs.
PYTHON ?= python3
DATA ?= ../shared/data
OPEN_SOURCES ?= sources
# With TRIAL=1, `make data model` tries every step in minutes, and keeps to build/trial.
GATHERED ?= $(if $(TRIAL),build/trial,data)/train
# The model learns from what `make data` made, unless DATA is given.
TRAIN = $(if $(filter file,$(origin DATA)),$(GATHERED),$(DATA)/train)
RECIPE_FLAGS = --sources $(OPEN_SOURCES) $(if $(TRIAL),--trial)
SOURCES := pyproject.toml meson.build meson.options \
	$(shell find src -type f -not -path '*/__pycache__/*')

.PHONY: demo test lint bench figures data model sanitize arm clang mingw packages clean

demo: .venv-demo/installed
	.venv-demo/bin/python examples/demo.py demo.jpg

test: .venv-test/installed
	$(call within,test) python -m pytest

lint: .venv-test/installed
	$(call within,test) ruff check . && ruff format --check . \
		&& cython-lint $$(find src examples -name '*.pyx' -o -name '*.pxd') \
		&& mypy && lint-imports

# A rival that cannot be had is reported as absent. MediaPipe's old NumPy needs its own environment.
bench: .venv-bench/installed
	-$(call within,bench) python -m recipe.gather --only yunet --sources $(OPEN_SOURCES)
	-$(PYTHON) -m venv .venv-mediapipe && .venv-mediapipe/bin/pip install --quiet mediapipe==0.10.21
	$(call within,bench) python -m pytest benchmarks -q -rs --benchmark-quiet

figures: .venv-test/installed
	$(call within,test) python -m measurements $(DATA)

data: .venv-train/installed
	$(call within,train) python -m recipe.gather $(GATHERED) $(RECIPE_FLAGS)

model: .venv-train/installed | $(filter data,$(MAKECMDGOALS))
	$(call within,train) python -m recipe $(TRAIN) $(RECIPE_FLAGS) $(if $(JOBS),--jobs $(JOBS))

# The tests of the core again, built with AddressSanitizer and UBSan.
sanitize: .venv-test/installed
	$(call within,test) bash .ci/sanitize

# Installs libldisr alone, for Arm, with Clang or for Windows, and compares its results with ours.
arm clang mingw: .venv-test/installed
	$(call within,test) bash .ci/platform $@

# Installs the last commit from its git URL, with the newest and the oldest dependencies.
packages: .venv-test/installed
	$(call within,test) bash .ci/packages

clean:
	rm -rf .venv-* build dist demo.jpg

# BLAS threads spin while they wait, which stalls jobs that run side by side.
export OPENBLAS_NUM_THREADS = 1
within = export PATH="$(CURDIR)/.venv-$(1)/bin:$$PATH" LDISR_DATA="$(abspath $(DATA))" \
	LDISR_SOURCES="$(abspath $(OPEN_SOURCES))" &&
EXTRAS_test := [plot,dask,heic,mesh]
EXTRAS_bench := [plot]

.PRECIOUS: .venv-%/created
.venv-%/created: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet 'pip>=25.1'
	.venv-$*/bin/python -m pip install --quiet --group build --group $*
	touch $@

.venv-%/installed: .venv-%/created $(SOURCES)
	$(call within,$*) python -m pip install --quiet --no-build-isolation \
		--config-settings=build-dir=build/$* '.$(EXTRAS_$*)'
	touch $@
