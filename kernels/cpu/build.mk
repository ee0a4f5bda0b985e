# The row operations and the tuned stepper's passes are compiled for each precision and instruction set. The back end
# picks among them at run time.
CPU_ISAS := portable $(if $(filter x86_64%,$(shell $(CC) -dumpmachine)),avx2 avx512)
ISA_FLAGS_portable := -DVECTOR_BYTES=16
ISA_FLAGS_avx2 := -DVECTOR_BYTES=32 -mavx2 -mfma
ISA_FLAGS_avx512 := -DVECTOR_BYTES=64 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma

CPU_UNITS := $(foreach isa,$(CPU_ISAS),$(foreach unit,rows32 rows64 passes32 passes64,$(unit)-$(isa)))
CPU_OBJECTS := $(call objects,$(filter-out %/rows.c %/passes.c,$(wildcard kernels/cpu/*.c))) \
    $(CPU_UNITS:%=$(BUILD)/obj/kernels/cpu/%.o)

# Unrolled loops gain nothing on x86's portable path, which waits for libm's fma, and with a sanitizer's checks they
# would take many minutes to compile.
IS_SLOW_portable := $(filter avx2,$(CPU_ISAS))
cpu_flags = -g1 $(ISA_FLAGS_$(1)) $(if $(SANITIZE)$(IS_SLOW_$(1)),-O1 -DROLLED_LOOPS,$(2))

# The part of GCC's -O3 that makes loops vector code. The rest would add a third to the compiler's time.
VECTORISED := $(if $(findstring clang,$(shell $(CC) --version)),,-ftree-vectorize -fvect-cost-model=dynamic -funswitch-loops)

# These have inner loops on the host.
$(call objects,kernels/probes/near_field.c kernels/equations/acoustic/points.c generator/plan/spectrum.c \
    generator/input/binary.c generator/ensemble/survey/positions.c): ALL_CFLAGS += $(if $(SANITIZE),,-O3)

# Arguments: the source's name, the bits of its numbers, and how it is optimised.
define cpu_rule
$(BUILD)/obj/kernels/cpu/$(1)$(2)-%.o: kernels/cpu/$(1).c
	@mkdir -p $$(@D)
	$$(COMPILE) $$(call cpu_flags,$$*,$(3)) -DREAL_BITS=$(2) -DVARIANT=cpu_$(1)$(2)_$$*
endef
$(foreach bits,32 64,$(eval $(call cpu_rule,rows,$(bits),-O2 $(VECTORISED))) $(eval $(call cpu_rule,passes,$(bits),-O2)))
