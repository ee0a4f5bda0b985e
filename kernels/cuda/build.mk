# The CUDA back end, as CUDA_OBJECTS and CUDA_LIBS. CUDA=0 leaves it out, and CUDA=1 insists on it.
NVCC ?= $(firstword $(wildcard $(addsuffix /nvcc,$(subst :, ,$(PATH)) \
    $(addsuffix /bin,$(CUDA_HOME) $(CUDA_PATH) /usr/local/cuda))))
NVCC_VERSION := $(if $(filter 0,$(CUDA)),,$(if $(NVCC),$(shell $(NVCC) --version | \
    sed -nE 's/.*release ([0-9]+\.[0-9]+).*/\1/p')))
NVCC_IS_RECENT := $(filter-out 9.% 10.% 11.% 12.0 12.1,$(NVCC_VERSION))

KERNEL_C := $(filter-out %/absent.c,$(wildcard kernels/cuda/*.c))
KERNEL_UNITS := rows32 rows64 resident marching

ifeq ($(NVCC_IS_RECENT),)

ifeq ($(CUDA),1)
$(error CUDA=1 needs nvcc 12.2 or later$(if $(NVCC_VERSION),; $(NVCC) is $(NVCC_VERSION)). Put it on PATH, or set NVCC)
else ifneq ($(NVCC_VERSION),)
$(warning $(NVCC) is CUDA $(NVCC_VERSION), so this build is for CPUs only. GPUs need 12.2 or later: set NVCC)
endif
CUDA_OBJECTS := $(call objects,kernels/cuda/absent.c)
CUDA_LIBS :=

else

# Code for sm_80 also runs on sm_86 and sm_89. The driver compiles the PTX for cards that are not listed.
CUDA_ARCHS ?= $(filter 75 80 90 100 120,$(subst sm_,,$(shell $(NVCC) --list-gpu-code)))
# Unless those are built already or were asked for, the demo compiles only for this machine's cards, if any.
own_cards = $(filter-out 5% 6% 70 72,$(filter $(subst sm_,,$(shell $(NVCC) --list-gpu-code)), \
    $(sort $(subst .,,$(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null)))))
DEMO_FLAGS = $(if $(filter file,$(origin CUDA_ARCHS)),$(if $(call is_current,cuda),,CUDA_ARCHS='$(own_cards)'))
comma := ,
arch_numbers = $(subst .,,$(subst sm_,,$(subst $(comma), ,$(subst ;, ,$(CUDA_ARCHS)))))
# One PTX serves all architectures, which saves most of the compiler's time.
gencode = $(foreach code,compute_$(1) $(addprefix sm_,$(2)),-gencode arch=compute_$(1),code=$(code))
NVCC_TARGETS = $(call gencode,75,$(arch_numbers))

# nvcc knows its own folders, however the toolkit was installed.
toolkit = $(filter-out %/stubs,$(patsubst $(2)%,%,$(filter $(2)%,$(shell \
    $(NVCC) --dryrun -c -x cu /dev/null 2>&1 | sed -n 's/^.. $(1)=//p' | tr -d '"'))))
CUDA_LIBRARY_FOLDERS := $(realpath $(call toolkit,LIBRARIES,-L))
CUDA_CPPFLAGS := $(addprefix -isystem ,$(call toolkit,INCLUDES,-I))

# The host code needs no C++ run time, and -O1 concerns it alone. The arithmetic is the CPU's: no contraction,
# exact division and square root, and denormals flushed in float32 runs alone.
NVCC_COMPILE = $(NVCC) -std=c++17 -O1 -I. --fmad=false --prec-div=true --prec-sqrt=true \
    -Xcompiler -fPIC,-fvisibility=hidden,-fno-exceptions,-fno-rtti,-fno-threadsafe-statics -Xfatbin -compress-all \
    $(if $(filter -Werror,$(WARNINGS)),-Werror all-warnings) $(NVCCFLAGS)

CUDA_OBJECTS := $(call objects,$(KERNEL_C)) $(KERNEL_UNITS:%=$(BUILD)/obj/kernels/cuda/%.o)
# Static, so that gen starts on a machine without the toolkit or a driver.
CUDA_LIBS := $(addprefix -L,$(CUDA_LIBRARY_FOLDERS)) -lcudart_static -lrt -ldl

$(call objects,$(KERNEL_C)): $(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(CUDA_CPPFLAGS)

$(BUILD)/obj/kernels/cuda/rows32.o $(BUILD)/obj/kernels/cuda/rows64.o: $(BUILD)/obj/kernels/cuda/rows%.o: \
    kernels/cuda/rows.cu
	@mkdir -p $(@D)
	$(NVCC_COMPILE) $(NVCC_TARGETS) -DREAL_BITS=$* -ftz=$(if $(filter 32,$*),true,false) -MMD -MP -c $< -o $@

$(BUILD)/obj/kernels/cuda/%.o: kernels/cuda/%.cu
	@mkdir -p $(@D)
	$(NVCC_COMPILE) $(NVCC_TARGETS) -DREAL_BITS=32 -ftz=true -MMD -MP -c $< -o $@

endif
