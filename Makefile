# The only prerequisites are make and one of micromamba, mamba or conda.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/unsmear
# With CUDA=1, every target uses an environment and a build of its own, which run on NVIDIA's GPUs.
FOR_GPU := $(filter 1,$(CUDA))
ENV ?= $(CACHE)/env$(if $(FOR_GPU),-cuda)
PEERS ?= $(CACHE)/peers
NVCC ?= $(CACHE)/nvcc
BUILD ?= build$(if $(FOR_GPU),-cuda)
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=

CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))) $(MAMBA_EXE) $(CONDA_EXE))
IN_ENV := env PATH="$(ENV)/bin:$$PATH" CCACHE_DIR="$(CACHE)/ccache" CCACHE_BASEDIR="$(CURDIR)"

# Without NVIDIA's driver, as on a login node, the solver must be told which CUDA the GPUs will have.
ifneq ($(FOR_GPU),)
ifeq ($(shell command -v nvidia-smi),)
export CONDA_OVERRIDE_CUDA ?= 13.0
endif
endif

.PHONY: all configure test demo bench studies sanitize sanitized-test fuzz cuda-sources lint format tables clean
.NOTPARALLEL:

all: configure
	@$(IN_ENV) cmake --build $(BUILD) -j $(JOBS) --target unsmear

# Tests run side by side, so their idle threads must not spin.
test: configure
	@$(IN_ENV) cmake --build $(BUILD) -j $(JOBS)
	@$(IN_ENV) OMP_WAIT_POLICY=passive ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure

demo: all
	@mkdir -p $(BUILD)/demo
	$(BUILD)/bin/unsmear train examples/zw.toml -o $(BUILD)/demo/zw.safetensors
	$(BUILD)/bin/unsmear unfold $(BUILD)/demo/zw.safetensors examples/data/zw_demo_test.h5 -n 20 -o $(BUILD)/demo/unfolded.h5
	$(BUILD)/bin/unsmear report $(BUILD)/demo/zw.safetensors examples/data/zw_demo_test.h5 -o $(BUILD)/demo/report.html
	@echo "Report: $(abspath $(BUILD))/demo/report.html"

bench: all $(PEERS)/.environment.yml
	@$(IN_ENV) cmake --build $(BUILD) -j $(JOBS) --target unsmear_bench
	@env PATH="$(PEERS)/bin:$$PATH" python benchmarks/compare.py $(BUILD) $(BENCH_FLAGS)

studies: all
	@$(IN_ENV) python benchmarks/studies.py $(BUILD)/bin/unsmear $(BUILD)/studies $(STUDIES_FLAGS)

# A sanitizer's report goes to a file, so that one from a run that is meant to fail counts too.
MEMORY_CHECKS := address,undefined,float-cast-overflow
REPORTS = $(abspath $(BUILD))/reports
sanitize:
	@$(MAKE) --no-print-directory sanitized-test BUILD=$(BUILD)/thread \
	  CMAKE_FLAGS="-DUNSMEAR_SANITIZE=thread -DUNSMEAR_PARTS=runtime"
	@$(MAKE) --no-print-directory sanitized-test BUILD=$(BUILD)/memory \
	  CMAKE_FLAGS=-DUNSMEAR_SANITIZE=$(MEMORY_CHECKS)

sanitized-test: export ASAN_OPTIONS = log_path=$(REPORTS)/address
sanitized-test: export LSAN_OPTIONS = suppressions=$(CURDIR)/tests/leaks.txt:print_suppressions=0
sanitized-test: export TSAN_OPTIONS = log_path=$(REPORTS)/thread
sanitized-test: export UBSAN_OPTIONS = log_path=$(REPORTS)/undefined:print_stacktrace=1
sanitized-test:
	@rm -rf $(REPORTS) && mkdir -p $(REPORTS)
	@$(MAKE) --no-print-directory test; status=$$?; ! grep -rh '' $(REPORTS) && exit $$status

fuzz:
	@$(MAKE) --no-print-directory configure BUILD=$(BUILD)/fuzz \
	  CMAKE_FLAGS="-DUNSMEAR_SANITIZE=$(MEMORY_CHECKS) -DUNSMEAR_PARTS=runtime"
	@$(IN_ENV) cmake --build $(BUILD)/fuzz -j $(JOBS) --target unsmear_fuzz
	$(BUILD)/fuzz/tests/fuzz/unsmear_fuzz $(or $(ROUNDS),2000) $(or $(SEED),1)

# Compiles what only a CUDA build compiles, for the oldest GPUs and for those with TF32 products.
cuda-sources: $(NVCC)/.environment.yml
	@$(MAKE) --no-print-directory configure BUILD=$(BUILD)/nvcc CMAKE_FLAGS="-DUNSMEAR_PARTS=learn \
	  -DUNSMEAR_WERROR=ON -DUNSMEAR_CUDA=ON -DCMAKE_CUDA_COMPILER=$(NVCC)/bin/nvcc '-DCMAKE_CUDA_ARCHITECTURES=75;90'"
	@$(IN_ENV) cmake --build $(BUILD)/nvcc -j $(JOBS) --target \
	  $(patsubst src/gpu/%,src/gpu/CMakeFiles/unsmear_gpu.dir/%.o,$(wildcard src/gpu/*.cu)) \
	  src/train/CMakeFiles/unsmear_train.dir/cuda_graph.cpp.o

# clang-tidy needs each source's own command, which a unity build does not list.
lint:
	@$(MAKE) --no-print-directory configure BUILD=$(BUILD)/lint CMAKE_FLAGS=-DCMAKE_UNITY_BUILD=OFF
	@$(IN_ENV) .ci/lint $(BUILD)/lint --jobs $(JOBS) --cache "$(CACHE)/lint" $(if $(ALL),--all) $(FILES)

format: $(ENV)/.environment.yml
	@git ls-files -coz --exclude-standard '*.cpp' '*.hpp' '*.cu' '*.cuh' 'tests/*.h' | $(IN_ENV) xargs -0 clang-format -i
	@$(IN_ENV) ruff format --quiet .

tables: configure
	@$(IN_ENV) cmake --build $(BUILD) -j $(JOBS) --target test_jobs
	@UNSMEAR_WRITE_TABLES=1 $(BUILD)/src/jobs/test_jobs --gtest_filter='Manual.*' --gtest_brief=1

clean:
	rm -rf $(BUILD)

configure: $(ENV)/.environment.yml
	@$(IN_ENV) cmake -S . -B $(BUILD) -G Ninja --log-level=ERROR -DUNSMEAR_TESTS=ON \
	  -DCMAKE_PREFIX_PATH="$(ENV)" -DPython_EXECUTABLE="$(ENV)/bin/python" -DCMAKE_C_COMPILER="$(ENV)/bin/gcc" \
	  -DCMAKE_CXX_COMPILER="$(ENV)/bin/g++" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache $(CMAKE_FLAGS)

# An environment keeps a copy of its description, and is made anew when the two differ.
$(ENV)/.environment.yml: $(if $(FOR_GPU),$(BUILD)/)environment.yml
$(PEERS)/.environment.yml: benchmarks/environment.yml
$(NVCC)/.environment.yml: .ci/nvcc.yml
$(ENV)/.environment.yml $(PEERS)/.environment.yml $(NVCC)/.environment.yml:
	@if ! cmp -s $< $@; then \
	  test -n "$(CONDA)" || { echo 'unsmear needs micromamba, mamba or conda: see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html' >&2; exit 1; }; \
	  if test -e $@; then rm -rf "$(@D)"; fi; \
	  "$(CONDA)" env create --yes --prefix "$(@D)" --file $<; \
	fi && cp $< $@

# Fewer versions of LibTorch are built for CUDA, and Arrow must share its Abseil. The solver picks both.
$(BUILD)/environment.yml: environment.yml Makefile
	@mkdir -p $(@D)
	@sed -E -e 's/- libtorch=.*/- libtorch >=2.10 cuda*/' -e 's/- (libarrow|libparquet)=.*/- \1/' -e '/- pytorch=/d' $< > $@
	@printf '  - %s\n' cuda-nvcc cuda-libraries-dev cuda-nvtx-dev >> $@
