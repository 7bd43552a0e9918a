# The front door to the build; `make help` lists the targets. Everything goes under build/.

ifneq ($(words $(CURDIR)),1)
$(error The toolchain cannot be installed under a path with spaces. Move "$(CURDIR)" to one without)
endif

JOBS ?= $(shell env -u OMP_NUM_THREADS nproc)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
BIN := $(CURDIR)/build/env/bin
# npm writes this last of all.
NODE_MODULES := web/node_modules/.package-lock.json

# The build uses its own toolchain, whatever modules or conda environment the user has loaded.
unexport CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH \
  LIBRARY_PATH LD_RUN_PATH COMPILER_PATH GCC_EXEC_PREFIX PKG_CONFIG_PATH CMAKE_PREFIX_PATH \
  CMAKE_TOOLCHAIN_FILE CONDA_PREFIX CONDA_BUILD_SYSROOT PYTHONHOME PYTHONPATH
export PYTHONNOUSERSITE := 1
export PATH := $(BIN):$(PATH)

# With these, ccache also hits from a clone in another folder, or in another locale.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1
export CCACHE_COMPILERCHECK := %compiler% --version
export CCACHE_SLOPPINESS := locale
export CCACHE_IGNOREOPTIONS := --gcc-install-dir=*

# The files that git has or would take, so that a new one is checked before it is added.
files = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
CPP_FILES = $(call files,'*.cpp' '*.hpp')
PYTHON_PROGRAMS = $(call files,'*.py' '*.pyi' ':!tests')
# These bring small and malformed inputs. Whole clusters take too long under the sanitizers.
SANITIZED_TESTS = $(patsubst %,tests/cli/test_%.py,ledger misleading_tables other_formats \
  prometheus sacct_traps sample_identity sample_texts saved_forms)
# The sampler, the readers and the daemon.
THREADED_TESTS = ingest_test meter_test service_daemon_test service_http_test
# Many tests mostly wait, so there is one worker more than there are cores.
PYTEST_FLAGS ?= --numprocesses $(shell expr $(JOBS) + 1) --dist loadfile
BENCHMARKS = $(addprefix bench-,jobs telemetry store store-telemetry query meter power daemon batch pipeline profile predict networks \
  scaling dask)
WHEEL_PYTHON ?= $(BIN)/python
AMDSMI_VERSIONS = 6.3.3 6.4.4 7.0.2

.NOTPARALLEL:
.PHONY: all demo test sanitize races fuzz bench $(BENCHMARKS) lint format clean help environment \
  test-environment cuda-environment variables stubs model promises dist tarball wheel

all: build/release/build.ninja ## Build gputally and gputallyd in build/bin, and the package for build/bin/python
	$(BIN)/cmake --build build/release -j $(JOBS) --target gputally gputallyd _analysis _core _tuning
	@scripts/link_programs.sh

demo: all ## Report on a simulated cluster, into build/demo/report.html
	build/bin/gputally example --output build/demo --telemetry
	build/bin/gputally report build/demo/jobs.txt build/demo/samples \
	  --settings build/demo/gputally.toml --compare --html build/demo/report.html

dist: tarball wheel ## Build the tarball and the wheel, in dist/

tarball: build/release/build.ninja
	$(BIN)/cmake --build build/release -j $(JOBS) --target gputally gputallyd library
	scripts/tarball.sh

# The sysroot and scripts/bundle.py make the tag true, and tests/install checks that it is.
wheel: environment
	rm -f dist/gputally-*.whl
	python=$$($(WHEEL_PYTHON) -c 'import sys; print("cp%d%d" % sys.version_info[:2])') && \
	  $(WHEEL_PYTHON) -m pip wheel --quiet --no-index --no-deps --wheel-dir dist \
	  --config-settings wheel.tags=$$python-$$python-manylinux_2_28_$$(uname -m) .

test: all dist test-environment cuda-environment $(AMDSMI_VERSIONS:%=build/amdsmi/%) ## Run the C++ and Python tests
	$(call build_and_test,release)
	@# These judge a second of a sensor's readings, which other tests' load would blur.
	build/bin/python -m pytest tests/devices
	build/bin/python -m pytest $(PYTEST_FLAGS) tests --ignore tests/devices

# The build lets UBSan go on after a report, for the fuzzer's sake.
sanitize: export UBSAN_OPTIONS = halt_on_error=1:print_stacktrace=1
sanitize: build/sanitize/build.ninja ## Run the C++ and the lighter command-line tests, and the fuzzer's corpus, under ASan and UBSan
	$(call build_and_test,sanitize)
	GPUTALLY_BINARY=$(CURDIR)/build/sanitize/bin/gputally $(BIN)/pytest $(PYTEST_FLAGS) $(SANITIZED_TESTS)

# A meter starts its thread anew in a forked child.
races: export TSAN_OPTIONS = die_after_fork=0
races: build/races/build.ninja ## Run the tests of the sampler, the readers and the daemon under ThreadSanitizer
	$(BIN)/cmake --build build/races -j $(JOBS) --target gputallyd $(THREADED_TESTS) \
	  nvml_standin amd_standin_26
	for name in $(THREADED_TESTS); do RC_PARAMS=seed=1 build/races/bin/$$name --gtest_brief=1 || exit; done
	GPUTALLY_BINARY=$(CURDIR)/build/races/bin/gputally $(BIN)/pytest $(PYTEST_FLAGS) \
	  $(patsubst %,tests/daemon/test_daemon_%.py,leases overrides ownership routes)

fuzz: build/sanitize/build.ninja ## Fuzz each family of readers for 10 minutes; pass options in FUZZ_FLAGS
	$(BIN)/cmake --build build/sanitize -j $(JOBS) --target fuzz fuzz_replay
	$(BIN)/python tests/fuzz/run.py $(FUZZ_FLAGS)

# A missed target fails its own benchmark, and the others still run.
bench: ## Run every benchmark; pass options in BENCH_FLAGS
	@$(MAKE) --keep-going $(BENCHMARKS)

bench-jobs: all ## Time the report on jobs against pandas
	$(BIN)/python bench/jobs_report.py $(BENCH_FLAGS)

bench-telemetry: all ## Time the report on telemetry against DuckDB and Polars
	$(BIN)/python bench/telemetry_report.py $(BENCH_FLAGS)

bench-store: all ## Time a look-up and a day's import on stores of 100,000 and 10 million jobs
	$(BIN)/python bench/store_scale.py $(BENCH_FLAGS)

bench-store-telemetry: all ## Measure what telemetry takes in a store, and time it in and out
	$(BIN)/python bench/store_telemetry.py $(BENCH_FLAGS)

bench-query: all ## Time SQL on a store of 10 million jobs
	$(BIN)/python bench/query_cost.py $(BENCH_FLAGS)

bench-scaling: all ## Check that time and memory grow in step with the input, in many shapes
	$(BIN)/python bench/scaling.py $(BENCH_FLAGS)

bench-dask: all ## Time one and two of Dask's workers on telemetry, and weigh what they send back
	build/bin/python bench/dask_scale.py $(BENCH_FLAGS)

bench-pipeline: all ## Time the pipeline planner against lowtime, and judge its savings
	$(BIN)/python bench/pipeline_planner.py $(BENCH_FLAGS)

bench-profile: all cuda-environment ## Time the report on profiles against HTA and nsys, and on a 1 GB trace
	$(BIN)/python bench/profile_report.py $(BENCH_FLAGS)

bench-predict: all ## Cross-validate the predictor beside its baselines, on ../shared/data/predict
	$(BIN)/python bench/predict_accuracy.py $(BENCH_FLAGS)

bench-meter: all test-environment ## Time the meter against Zeus, on the stand-in driver
	$(BIN)/cmake --build build/release -j $(JOBS)
	build/bin/python bench/meter_beside_zeus.py $(BENCH_FLAGS)

bench-daemon: all ## Load gputallyd with 64 clients and 64 streams for a minute
	$(BIN)/python bench/daemon_load.py $(BENCH_FLAGS)

bench-batch: all test-environment ## Replay the batch-size policies beside Zeus's, on ../shared/data/tune
	PYTHONPATH=build/release/python build/test-env/bin/python bench/batch_regret.py $(BENCH_FLAGS)

bench-networks: all test-environment ## Score predict's formula on the real networks in ../shared/data/predict
	PYTHONPATH=build/release/python build/test-env/bin/python bench/real_networks.py $(BENCH_FLAGS)

bench-power: build/release/build.ninja ## Replay Zeus's tables in ../shared/data/tune through the power tuner
	$(BIN)/cmake --build build/release -j $(JOBS) --target bench_power_replay
	build/release/bin/bench_power_replay ../shared/data/tune

lint: build/release/build.ninja $(NODE_MODULES) ## Check layers, formatting, types and style
	$(BIN)/python .ci/layers.py src
	@$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy $(PYTHON_PROGRAMS)
	cd web && npm run lint && npm run check
	@$(BIN)/python .ci/tidy.py --jobs $(JOBS) $(filter %.cpp,$(CPP_FILES))

format: $(NODE_MODULES) ## Format the C++, Python and TypeScript
	@$(BIN)/clang-format -i $(CPP_FILES)
	$(BIN)/ruff check --select I --fix
	$(BIN)/ruff format
	cd web && npm run lint -- --write

stubs: all ## Write the package's type stubs anew, after a change to src/bindings
	for module in _analysis _core _tuning; do \
	  build/bin/python scripts/stubs.py $$module >python/gputally/$$module.pyi; done

promises: all ## Add what is newly public to tests/promises/records; it removes nothing
	$(BIN)/cmake --build build/release -j $(JOBS) --target nvml_standin
	RECORD_PROMISES=1 build/bin/python -m pytest -q $(PYTEST_FLAGS) --dist load tests/promises -k as_recorded

model: all ## Fit the shipped model anew to ../shared/data/predict, after a change to the formula or a reader
	build/bin/gputally predict fit ../shared/data/predict -o src/formats/fitted/shipped_model.json
	$(MAKE) all

clean: ## Remove what was built, but keep the environments
	rm -rf $(filter-out build/env build/%-env build/micromamba,$(wildcard build/*)) web/node_modules

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' Makefile

define build_and_test
$(BIN)/cmake --build build/$(1) -j $(JOBS)
$(BIN)/ctest --test-dir build/$(1) -j $(JOBS) --output-on-failure --no-tests=error
endef

environment:
	@scripts/environment.sh

test-environment:
	@scripts/environment.sh tests/environment.yml build/test-env

# Without it, the tests with NVIDIA's real profilers and compiler skip.
cuda-environment:
	-@scripts/environment.sh tests/cuda-environment.yml build/cuda-env

# AMD's own bindings, against which the tests check our layouts. Without them, those tests skip.
build/amdsmi/%: | environment
	-$(BIN)/python -m pip install --quiet --root-user-action ignore --no-deps --target $@ amdsmi==$*

# For scripts/build_backend.py.
variables:
	@env -0

# Configuring again takes a second, and picks up new files and changed presets.
build/%/build.ninja: environment
	$(BIN)/cmake --preset $* --log-level=WARNING \
	  $(if $(filter release,$*),-DCMAKE_CXX_COMPILER=$(BIN)/$(shell uname -m)-conda-linux-gnu-g++)

$(NODE_MODULES): web/package-lock.json | environment
	cd web && npm ci
