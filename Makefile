define HELP
make                     build/gen and build/libwavegen.so
make setup               install the libraries that are missing
make demo                set up, build, and write a small dataset to out/demo
make test                set up, build, and run the quick tests
make test-all            also the tests that need PyTorch, JAX or Slurm
make test-gpu            the tests that need a GPU
make gpu-kit             dist/gpu-kit.tar.gz, which tests and measures a GPU on a bare node
make kernel-report       registers, spills and instructions of the tuned GPU kernels
make bench               measure wavegen beside its peers; options go in BENCH='--help'
make bench-page          measure the CPU, and rewrite the table and chart of docs/performance.md
make install PREFIX=DIR  gen, the library, its header, the configs and the schema
make dist DIST=DIR       a relocatable folder, libraries included
make lint, make format, make fuzz, make clean, make uninstall

Variables: CUDA=0, BUILD=build, CC, CFLAGS, CPPFLAGS, LDFLAGS, WERROR=1, SANITIZE=address,undefined, PYTHON,
INSTALLER=apt|conda, JOBS. See docs/install.md.
endef

BUILD ?= build
CFLAGS ?= -O2 -g1
PYTHON ?= .venv/bin/python
JOBS ?= $(shell nproc | awk '{print ($$1 > 16 ? 16 : $$1)}')
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.SUFFIXES:
MAKEFLAGS += --no-print-directory
export CC CXX
export PATH := $(PATH):$(CURDIR)/.deps/bin

# A goal that installs something builds in a second make, which sees what was installed.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

# make 4.3 does not pass what it exports to $(shell).
libraries = $(shell CPATH='$(CPATH)' PKG_CONFIG_PATH='$(PKG_CONFIG_PATH)' packaging/libraries $(1))
DEPS_CFLAGS := $(call libraries,cflags hdf5 libcjson libdeflate libpng cmocka)
DEPS_LIBS := $(call libraries,libs)

# No contraction and no fast-math: every device must give the same bits.
EXACT := -ffp-contract=off -fno-fast-math -fno-math-errno -fno-trapping-math
WARNINGS := -Wall -Wextra -Wshadow -Wno-missing-field-initializers $(if $(filter-out 0,$(WERROR)),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
# Finds the libraries of a `make dist` folder. Unlike the newer tag, the old one holds for their own needs too.
RELOCATABLE := -Wl,--disable-new-dtags -Wl,-rpath,'$$ORIGIN/../lib'
ALL_CPPFLAGS = -I. -D_GNU_SOURCE $(DEPS_CFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -fPIC -fvisibility=hidden -pthread $(WARNINGS) -Wstrict-prototypes $(CFLAGS) $(EXACT) $(SANITIZERS)
ALL_LDFLAGS = -pthread $(SANITIZERS) $(RELOCATABLE) $(LDFLAGS)
LIBS = $(DEPS_LIBS) -lm -ldl
COMPILE = $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

include kernels/cpu/build.mk
include kernels/cuda/build.mk

CLI_OBJECTS := $(call objects,$(wildcard generator/cli/*.c)) $(BUILD)/obj/presets.o
# All of the library but its CUDA back end, for which tests have a stand-in.
HOST_OBJECTS := $(CPU_OBJECTS) $(call objects,$(filter-out kernels/cpu/% kernels/cuda/% generator/cli/%, \
    $(wildcard $(foreach top,kernels generator,$(top)/*/*.c $(top)/*/*/*.c))))
LIBRARY_OBJECTS := $(HOST_OBJECTS) $(CUDA_OBJECTS)

.PHONY: all help setup demo clean
all: $(BUILD)/gen $(BUILD)/libwavegen.so

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE)

# This object holds the module that reads other formats.
$(BUILD)/obj/generator/input/conversion.o: python/wavegen/_formats.py

# For `gen init`. The folder itself changes when a preset is removed.
PRESETS := $(sort $(wildcard configs/*.json))
$(BUILD)/obj/presets.o: generator/cli/presets.h configs $(PRESETS)
	@mkdir -p $(@D)
	{ echo '#include "$<"'; echo 'const Preset presets[] = {'; \
	  for file in $(PRESETS); do \
	      echo "{\"$$(basename $$file .json)\", \"\""; od -An -v -tx1 $$file | sed 's/ /\\x/g; s/.*/"&"/'; echo '},'; \
	  done; echo '{0}};'; } | $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -x c -c - -o $@

$(BUILD)/gen: $(CLI_OBJECTS) $(LIBRARY_OBJECTS)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBS) $(CUDA_LIBS) -o $@

$(BUILD)/libwavegen.so: $(LIBRARY_OBJECTS) generator/exports.map
	$(CC) -shared -Wl,-rpath,'$$ORIGIN' $(ALL_LDFLAGS) -Wl,-soname,libwavegen.so \
	    -Wl,--version-script=generator/exports.map $(LIBRARY_OBJECTS) $(LIBS) $(CUDA_LIBS) -o $@

help:
	@: $(info $(HELP))

setup:
	@packaging/setup build test

DEMO ?= out/demo
demo:
	@packaging/setup build
	@$(MAKE) $(PARALLEL) --silent $(DEMO_FLAGS) all
	$(BUILD)/gen --config configs/ensemble.json --output '$(DEMO)' --overwrite \
	    --set 'samples={"train": 24, "valid": 4, "test": 4}'
	@echo "Look at $(DEMO)/preview.png, and read $(DEMO)/README.md."

clean:
	rm -rf $(BUILD)

include $(wildcard tests/*/build.mk tests/*/*/build.mk) tests/suite.mk bench/build.mk
-include .ci/lint.mk
include packaging/package.mk packaging/rebuild.mk
