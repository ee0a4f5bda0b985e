# make            build/gen and build/libwavegen.so
# Variables: BUILD (folder), CUDA=0 (CPU only), SANITIZE=address,undefined, WERROR=1.
BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= python3
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

PACKAGES := hdf5 libcjson libdeflate libpng
DEPS_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
DEPS_LIBS := $(shell pkg-config --libs $(PACKAGES))

# No contraction and no fast-math: every device must give the same bits.
EXACT := -ffp-contract=off -fno-fast-math -fno-math-errno -fno-trapping-math
WARNINGS := -Wall -Wextra -Wshadow -Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
ALL_CPPFLAGS = -I. -D_GNU_SOURCE $(DEPS_CFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -fPIC -fvisibility=hidden -pthread $(WARNINGS) -Wstrict-prototypes $(CFLAGS) $(EXACT) $(SANITIZERS)
ALL_LDFLAGS = -pthread $(SANITIZERS) $(LDFLAGS)
LIBS = $(DEPS_LIBS) -lm -ldl
COMPILE = $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

include kernels/cpu/build.mk
include kernels/cuda/build.mk

CLI_OBJECTS := $(call objects,$(wildcard generator/cli/*.c))
# All of the library but its CUDA back end, for which tests have a stand-in.
HOST_OBJECTS := $(CPU_OBJECTS) $(call objects,$(wildcard kernels/*.c kernels/spectral/*.c generator/*.c) \
    $(filter-out generator/cli/%,$(wildcard generator/*/*.c)))
LIBRARY_OBJECTS := $(HOST_OBJECTS) $(CUDA_OBJECTS)

.PHONY: all clean
all: $(BUILD)/gen $(BUILD)/libwavegen.so

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/gen: $(CLI_OBJECTS) $(LIBRARY_OBJECTS)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBS) $(CUDA_LIBS) -o $@

$(BUILD)/libwavegen.so: $(LIBRARY_OBJECTS) generator/exports.map
	$(CC) -shared $(ALL_LDFLAGS) -Wl,-soname,libwavegen.so -Wl,--version-script=generator/exports.map \
	    $(LIBRARY_OBJECTS) $(LIBS) $(CUDA_LIBS) -o $@

clean:
	rm -rf $(BUILD)

include .ci/lint.mk
include $(wildcard tests/*.mk tests/*/build.mk bench/build.mk)
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
