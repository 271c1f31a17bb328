# Each target sets up what it needs in .venv. With `VENV=`, it uses $(PYTHON) as it is instead.
PYTHON ?= python3
VENV ?= .venv
CONDA ?= micromamba
export GIMG_CUDA_ARCHS ?= native

BIN := $(if $(VENV),$(VENV)/bin/python,$(PYTHON))
needs = $(if $(VENV),$(VENV)/.installed-$(1))
WHEEL_TOOLS := $(CURDIR)/build/wheel-tools
C_FILES = $(shell find csrc kernels tests -regex '.*\.\(c\|h\|cu\|cuh\|cpp\)')
EMULATOR = $(MAKE) -s -j$(shell nproc) -f tests/emulator/Makefile PYTHON=$(BIN)

.PHONY: demo notebooks bench lint format build wheel clean
.PHONY: test test-installs test-gpu test-sanitizers test-kernels test-mutations test-skimage

demo: build
	PYTHONPATH=. $(BIN) docs/demo.py

notebooks: build
	PYTHONPATH=$(CURDIR) $(BIN) docs/run_notebooks.py

test: build
	$(BIN) -m pytest $(ARGS)

test-installs:
	PYTHON=$(PYTHON) tests/installs/run

test-gpu: build
	$(BIN) -m pytest --require-gpu $(ARGS)

test-sanitizers: build
	for tool in memcheck racecheck initcheck; do \
		compute-sanitizer --tool $$tool --error-exitcode 1 \
			$(BIN) -m pytest --require-gpu -q tests/operations/test_algorithms.py -k cuda || exit; \
	done

test-kernels: $(call needs,dev)
	$(EMULATOR) test

test-mutations: $(call needs,dev)
	$(EMULATOR) package
	$(BIN) tests/emulator/mutations.py

# The wheels of scikit-image 0.26 have no tests.
test-skimage: build
	$(BIN) -m pip install -q --upgrade --no-deps --target build/skimage scikit-image==0.25.2
	GIMG_SKIMAGE=build/skimage/skimage $(BIN) -m pytest -s tests/ndimage/test_skimage.py -k own_tests

bench: build
	$(BIN) -m benchmarks $(ARGS)

lint: $(call needs,lint) build
	$(BIN) -m ruff check
	$(BIN) -m ruff format --check
	$(BIN) -m mypy
	$(BIN) -m mypy.stubtest gimg._core --mypy-config-file pyproject.toml
	clang-format --dry-run --Werror $(C_FILES)
	$(EMULATOR) tidy

format: $(call needs,lint)
	$(BIN) -m ruff format
	clang-format -i $(C_FILES)

# Without a suitable toolkit, the build needs NVIDIA's compiler wheels.
build: $(call needs,dev)
ifneq ($(VENV),)
	@wheels=$$($(BIN) -c "from building import plan; print(*plan.compiler_wheels())") && \
		echo $$wheels | xargs -r $(BIN) -m pip install -q
endif
	$(BIN) setup.py -q build_ext --inplace

# Nothing of this machine's shapes the wheel. Settings on make's command line override these.
wheel: export GIMG_CUDA_ARCHS = all
wheel: export GIMG_CUDA_DRIVER = 13.0
# It has no nvcc, so the build takes the pinned compiler wheels.
wheel: export CUDA_HOME = $(WHEEL_TOOLS)
wheel: export CC = gcc
wheel: export NVCC_CCBIN = g++
wheel: export PATH := $(WHEEL_TOOLS)/bin:$(PATH)
wheel: $(WHEEL_TOOLS)/.installed
	rm -rf build/unchecked
	python -m build --outdir build/unchecked
	auditwheel repair --plat manylinux_2_17_x86_64 --wheel-dir dist build/unchecked/*.whl

# A module needs the glibc and the Python that it was built against, so these are the oldest.
# gcc's specs file would make the module search this folder for libraries.
$(WHEEL_TOOLS)/.installed: pyproject.toml
	rm -rf $(@D)
	$(CONDA) create -qy -p $(@D) --override-channels -c conda-forge \
		gxx=12.4 sysroot_linux-64=2.17 python=3.11 "pip>=25.1"
	rm $(@D)/lib/gcc/*/*/specs
	$(@D)/bin/python -m pip install -q --group wheel
	@touch $@

$(VENV)/.installed-dev: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN) -m pip install -q "pip>=25.1"
	$(BIN) -m pip install -q --group build --group dev
	@touch $@

$(VENV)/.installed-lint: $(VENV)/.installed-dev
	$(BIN) -m pip install -q --group lint
	@touch $@

clean:
	rm -rf build gimg/*.so
