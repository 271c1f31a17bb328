# Builds gimg with its kernels compiled for the host, and runs the test suite through them.
# Run it from the top of the project: `make test-kernels` does.
PYTHON ?= python3
OUT ?= build/emulator

# The only files of the product that are named here.
GENERATOR := kernels/median/networks/generate.py
REPLACED := kernels/common/gpu/no_runtime.c kernels/common/gpu/driver.c
SLOW_TO_INLINE := kernels/resample/gpu/general.cu
$(foreach named,$(GENERATOR) $(REPLACED) $(SLOW_TO_INLINE), \
	$(if $(wildcard $(named)),,$(error $(named) is gone: update tests/emulator/Makefile)))

files_under = $(sort $(shell find -L $(1) -name __pycache__ -prune -o -type f ! -name '[.#]*' \
	! -name '*~' ! -name '*.so' -print))
PRODUCT := $(call files_under,csrc gimg kernels)
UNKNOWN := $(filter-out %.c %.cu %.h %.cuh %.inc %.md %.py %.pyi %.typed,$(PRODUCT))
$(if $(UNKNOWN),$(error tests/emulator/Makefile has no rule for $(UNKNOWN)))

SOURCES := $(filter %.c %.cu %.cpp,$(PRODUCT) $(call files_under,tests/emulator))
MODULES := $(filter gimg/%.py,$(PRODUCT))

# A file that was moved or deleted must not live on in the package.
ifneq ($(shell cat $(OUT)/contents 2>/dev/null),$(SOURCES) $(MODULES))
$(shell rm -rf $(OUT)/gimg && mkdir -p $(OUT) && echo $(SOURCES) $(MODULES) > $(OUT)/contents)
endif

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
PYTHON_INCLUDES := $(shell $(PYTHON) -c "import numpy, sysconfig; \
	print('-isystem', sysconfig.get_path('include'), '-isystem', numpy.get_include())")
PREPROCESS := -DGIMG_CUDA -DPy_LIMITED_API=0x030B0000 -Itests/emulator/include -Ikernels \
	-Ikernels/include -Icsrc -I$(OUT)/generated $(PYTHON_INCLUDES)
FLAGS := $(PREPROCESS) $(SANITIZE) -O1 -g1 -fPIC -fno-strict-aliasing -ffp-contract=off -MMD -MP
AS_HOST_CODE := -x c++ -std=c++17 -include cuda_runtime.h

# Make remakes this before anything else, and then knows the generated sources.
include $(OUT)/generated.mk
$(OUT)/generated.mk: $(filter $(dir $(GENERATOR))%.py,$(PRODUCT))
	$(PYTHON) -B $(GENERATOR) $(OUT)/generated
	echo GENERATED := $(OUT)/generated/*.cu > $@

# An object keeps its source's whole path, so that equal names in two folders do not collide.
OBJECTS := $(patsubst %,$(OUT)/objects/%.o,$(GENERATED) $(filter-out $(REPLACED),$(SOURCES)))
-include $(OBJECTS:.o=.d)

.DEFAULT_GOAL := test
.PHONY: test package tidy

# Python is not instrumented, so ASan is loaded first. Python's own leaks at exit are not gimg's.
test: package
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:detect_stack_use_after_return=0 \
	PYTHONPATH=$(OUT) PYTHONSAFEPATH=1 $(PYTHON) -m pytest --require-gpu --capture=sys -n auto $(ARGS)

package: $(addprefix $(OUT)/,$(MODULES) gimg/_core.abi3.so)

# These calls go to host_memory.cpp.
WRAPPED := malloc calloc realloc aligned_alloc posix_memalign free pthread_create
$(OUT)/gimg/_core.abi3.so: $(OBJECTS)
	@mkdir -p $(@D)
	$(CXX) -shared $(SANITIZE) $(WRAPPED:%=-Wl,--wrap=%) $^ -o $@

# With every specialisation inlined, the sanitizers would take minutes over these.
$(SLOW_TO_INLINE:%=$(OUT)/objects/%.o): FLAGS += -DGIMG_INLINE='static inline'

# These passes are very slow on long functions, and a network is one function.
$(OUT)/objects/$(OUT)/generated/%.o: FLAGS += -fno-tree-pta -fno-tree-ter

# The scheduler runs at every yield, so its own accesses go unchecked. Its arrays keep their guards.
$(patsubst %,$(OUT)/objects/tests/emulator/%.cpp.o,fibres warp): FLAGS += -O2 \
	-fno-semantic-interposition -fno-sanitize=undefined \
	$(patsubst %,--param=asan-%=0,instrument-reads instrument-writes stack)

$(OUT)/objects/%.c.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(FLAGS) -c $< -o $@

$(OUT)/objects/%.o: %
	@mkdir -p $(@D)
	$(CXX) $(FLAGS) $(AS_HOST_CODE) -c $< -o $@

$(OUT)/gimg/%.py: gimg/%.py
	@install -D -m 644 $< $@

# clang-tidy cannot parse the real CUDA headers, so it too reads the kernels as host code. The
# generated kernels are of two kinds, and one of each stands for the rest.
tidy: $(addprefix tidy/,$(SOURCES) $(firstword $(GENERATED)) $(lastword $(GENERATED)))
tidy/%: %
	clang-tidy --quiet $< -- $(PREPROCESS) $(if $(filter %.c,$<),-std=gnu11,$(AS_HOST_CODE))
