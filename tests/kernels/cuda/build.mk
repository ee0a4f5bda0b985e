# kernels/cuda built for the host against tests/kernels/cuda/emulator, and the suite that runs on both kinds of GPU.
# $(BUILD)/emulated is a build folder like any other, whose gen and library see emulated GPUs.
EMULATOR_CPPFLAGS := -DWAVEGEN_EMULATED_GPU -Itests/kernels/cuda/emulator
# The C compiler's driver, so that one sanitizer run time serves both languages.
EMULATOR_COMPILE = $(CC) -x c++ -std=c++17 $(ALL_CPPFLAGS) $(EMULATOR_CPPFLAGS) \
    $(filter-out -std=% -Wstrict-prototypes,$(ALL_CFLAGS)) -O1 -fno-exceptions -fno-rtti -fno-strict-aliasing \
    -Wno-missing-braces -MMD -MP -c $< -o $@

EMULATED := $(BUILD)/obj/emulated
EMULATED_OBJECTS := $(addprefix $(EMULATED)/,$(notdir $(KERNEL_C:.c=.o)) $(KERNEL_UNITS:=.o) \
    $(patsubst %.cpp,%.o,$(notdir $(wildcard tests/kernels/cuda/emulator/*.cpp))))
SUITE_SOURCES := tests/kernels/cuda/test_kernels.c tests/kernels/cuda/cases.c

$(EMULATED)/%.o: kernels/cuda/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(EMULATOR_CPPFLAGS) -Ddlopen=emulated_dlopen -Ddlsym=emulated_dlsym
$(EMULATED)/%.o: tests/kernels/cuda/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(EMULATOR_CPPFLAGS)
$(EMULATED)/rows32.o $(EMULATED)/rows64.o: $(EMULATED)/rows%.o: kernels/cuda/rows.cu
	@mkdir -p $(@D)
	$(EMULATOR_COMPILE) -g1 -DREAL_BITS=$*
$(EMULATED)/%.o: kernels/cuda/%.cu
	@mkdir -p $(@D)
	$(EMULATOR_COMPILE) -g1 -DREAL_BITS=32
$(EMULATED)/%.o: tests/kernels/cuda/emulator/%.cpp
	@mkdir -p $(@D)
	$(EMULATOR_COMPILE)

$(BUILD)/emulated/gen: $(CLI_OBJECTS) $(HOST_OBJECTS) $(EMULATED_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBS) -lstdc++ -o $@

$(BUILD)/emulated/libwavegen.so: $(HOST_OBJECTS) $(EMULATED_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -Wl,-soname,libwavegen.so -Wl,--version-script=generator/exports.map $^ \
	    $(LIBS) -lstdc++ -o $@

$(BUILD)/gen-emulated: $(BUILD)/emulated/gen
	ln -sf emulated/gen $@

$(BUILD)/emulated/nvml/libnvidia-ml.so.1: tests/kernels/cuda/mock_nvml.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) -std=c11 $(WARNINGS) -fPIC -shared $< -o $@

$(BUILD)/emulated/mock_host.so: tests/kernels/cuda/mock_host.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) -std=c11 $(WARNINGS) -fPIC -shared $< -ldl -o $@

TEST_PROGRAMS += $(BUILD)/gen-emulated $(addprefix $(BUILD)/emulated/,gen libwavegen.so mock_host.so nvml/libnvidia-ml.so.1)

$(BUILD)/tests/test_emulated_kernels: $(HOST_OBJECTS) $(EMULATED_OBJECTS) \
    $(SUITE_SOURCES:tests/kernels/cuda/%.c=$(EMULATED)/%.o)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBS) $(CMOCKA_LIBS) -lstdc++ -o $@

$(BUILD)/tests/test_gpu_kernels: $(call objects,$(SUITE_SOURCES)) $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBS) $(CUDA_LIBS) $(CMOCKA_LIBS) -o $@

# The programs that bench/kit runs on a real card. `make dist` copies them.
GPU_TEST_PROGRAMS := $(BUILD)/tests/test_gpu_kernels

$(foreach source,$(KERNEL_C),$(eval TIDY_FLAGS_$(source) = $$(EMULATOR_CPPFLAGS)))

.PHONY: test-cuda-host test-gpu
test-cuda-host: $(BUILD)/tests/test_emulated_kernels
	$<

test-gpu: setup-test
	@$(MAKE) $(PARALLEL) --silent CUDA=1 test-programs $(GPU_TEST_PROGRAMS)
	$(PYTHON) -m bench.kit $(BUILD)/test-gpu --gen $(BUILD)/gen --tests --patience 20
