# Builds gimg with its kernels compiled for the host, and runs the test suite through them.
# Run it from the top of the project: `make test-kernels` does.
PYTHON ?= python3
OUT ?= build/emulator

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
PYTHON_INCLUDES := $(shell $(PYTHON) -c "import numpy, sysconfig; \
	print('-isystem', sysconfig.get_path('include'), '-isystem', numpy.get_include())")
PREPROCESS := -DGIMG_CUDA -DPy_LIMITED_API=0x030B0000 -Itests/emulator/include -Ikernels \
	-I$(OUT)/generated $(PYTHON_INCLUDES)
FLAGS := $(PREPROCESS) $(SANITIZE) -O1 -g1 -fPIC -fno-strict-aliasing -ffp-contract=off -MMD -MP
AS_HOST_CODE := -x c++ -std=c++17 -include cuda_runtime.h

C_SOURCES := $(filter-out %/no_runtime.c,$(wildcard csrc/*.c kernels/*/*.c))
CUDA_SOURCES := $(wildcard kernels/*/*.cu tests/emulator/*.cpp)
PACKAGE := $(patsubst %,$(OUT)/%,$(wildcard gimg/*.py gimg/*/*.py)) $(OUT)/gimg/_core.abi3.so

# Make remakes this before anything else, and then knows the generated sources.
include $(OUT)/generated.mk
$(OUT)/generated.mk: $(wildcard kernels/median/*.py)
	$(PYTHON) -B kernels/median/generate.py $(OUT)/generated
	echo GENERATED := $(OUT)/generated/*.cu > $@

OBJECTS := $(patsubst %,$(OUT)/objects/%.o,$(GENERATED) $(CUDA_SOURCES) $(C_SOURCES))
-include $(OBJECTS:.o=.d)

.DEFAULT_GOAL := test
.PHONY: test package tidy

# Python is not instrumented, so ASan is loaded first. Python's own leaks at exit are not gimg's.
test: package
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:detect_stack_use_after_return=0 \
	PYTHONPATH=$(OUT) PYTHONSAFEPATH=1 $(PYTHON) -m pytest --require-gpu --capture=sys -n auto $(ARGS)

package: $(PACKAGE)

$(OUT)/gimg/_core.abi3.so: $(OBJECTS)
	@mkdir -p $(@D)
	$(CXX) -shared $(SANITIZE) $^ -o $@

# With every specialisation inlined, the sanitizers would take minutes over this.
$(OUT)/objects/kernels/resample/items.cu.o: FLAGS += -DGIMG_INLINE='static inline'

$(OUT)/objects/%.c.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(FLAGS) -c $< -o $@

$(OUT)/objects/%.o: %
	@mkdir -p $(@D)
	$(CXX) $(FLAGS) $(AS_HOST_CODE) -c $< -o $@

$(OUT)/gimg/%.py: gimg/%.py
	@install -D -m 644 $< $@

# clang-tidy cannot parse the real CUDA headers, so it too reads the kernels as host code.
tidy: $(patsubst %,tidy/%,$(wildcard csrc/*.c kernels/*/*.c) $(CUDA_SOURCES) \
	$(firstword $(GENERATED)) $(lastword $(GENERATED)))
tidy/%: %
	clang-tidy --quiet $< -- $(PREPROCESS) $(if $(filter %.c,$<),-std=gnu11,$(AS_HOST_CODE))
