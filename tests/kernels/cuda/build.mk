# kernels/cuda built for the host against tests/kernels/cuda/emulator, and the suite that runs on both kinds of GPU.
# $(BUILD)/emulated is a build folder like any other, whose gen and library see emulated GPUs.
EMULATOR_CPPFLAGS := -DWAVEGEN_EMULATED_GPU -Itests/kernels/cuda/emulator
# The C compiler's driver, so that one sanitizer run time serves both languages.
EMULATOR_COMPILE = $(CC) -x c++ -std=c++17 $(ALL_CPPFLAGS) $(EMULATOR_CPPFLAGS) \
    $(filter-out -std=% -Wstrict-prototypes,$(ALL_CFLAGS)) -O1 -fno-exceptions -fno-rtti -fno-strict-aliasing \
    -Wno-missing-braces -MMD -MP -c $< -o $@
SUITE_SANITIZERS := $(if $(SANITIZE),,-fsanitize=address,undefined -fno-sanitize-recover=all)

emulated_objects = $(addprefix $(BUILD)/obj/$(1)/,$(notdir $(KERNEL_C:.c=.o)) $(KERNEL_UNITS:=.o) \
    $(patsubst %.cpp,%.o,$(notdir $(wildcard tests/kernels/cuda/emulator/*.cpp))))
SUITE_SOURCES := tests/kernels/cuda/test_kernels.c tests/kernels/cuda/cases.c

# Arguments: the folder under obj, and more flags.
define emulated_rules
$(BUILD)/obj/$(1)/%.o: kernels/cuda/%.c
	@mkdir -p $$(@D)
	$$(COMPILE) $$(EMULATOR_CPPFLAGS) $(2) -Ddlopen=emulated_dlopen -Ddlsym=emulated_dlsym
$(BUILD)/obj/$(1)/%.o: tests/kernels/cuda/%.c
	@mkdir -p $$(@D)
	$$(COMPILE) $$(EMULATOR_CPPFLAGS) $(2)
$(BUILD)/obj/$(1)/rows32.o $(BUILD)/obj/$(1)/rows64.o: $(BUILD)/obj/$(1)/rows%.o: kernels/cuda/rows.cu
	@mkdir -p $$(@D)
	$$(EMULATOR_COMPILE) $(2) -g1 -DREAL_BITS=$$*
$(BUILD)/obj/$(1)/%.o: kernels/cuda/%.cu
	@mkdir -p $$(@D)
	$$(EMULATOR_COMPILE) $(2) -g1 -DREAL_BITS=32
$(BUILD)/obj/$(1)/%.o: tests/kernels/cuda/emulator/%.cpp
	@mkdir -p $$(@D)
	$$(EMULATOR_COMPILE) $(2)
endef
$(eval $(call emulated_rules,emulated,))
$(eval $(call emulated_rules,emulated-checked,$$(SUITE_SANITIZERS)))

$(BUILD)/emulated/gen: $(CLI_OBJECTS) $(HOST_OBJECTS) $(call emulated_objects,emulated)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBS) -lstdc++ -o $@

$(BUILD)/emulated/libwavegen.so: $(HOST_OBJECTS) $(call emulated_objects,emulated)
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

$(BUILD)/tests/test_emulated_kernels: $(HOST_OBJECTS) $(call emulated_objects,emulated-checked) \
    $(SUITE_SOURCES:tests/kernels/cuda/%.c=$(BUILD)/obj/emulated-checked/%.o)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $(SUITE_SANITIZERS) $^ $(LIBS) $(CMOCKA_LIBS) -lstdc++ -o $@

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
