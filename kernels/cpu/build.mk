# The row operations are compiled for each precision and instruction set, and the tuned steppers for each
# instruction set. The back end picks among them at run time.
CPU_ISAS := portable $(if $(filter x86_64%,$(shell $(CC) -dumpmachine)),avx2 avx512)
ISA_FLAGS_portable := -DLANES=4
# For the blocked stepper alone, on rows too short for 8 lanes. Portable code would call libm for each fma.
ISA_FLAGS_fma := -DLANES=4 -mavx2 -mfma
ISA_FLAGS_avx2 := -DLANES=8 -mavx2 -mfma
ISA_FLAGS_avx512 := -DLANES=16 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma

CPU_OBJECTS := $(call objects,$(filter-out %/rows.c %/blocked.c %/tiles.c %/history.c,$(wildcard kernels/cpu/*.c))) \
    $(foreach isa,$(CPU_ISAS),$(foreach unit,rows32 rows64 blocked tiles history,$(BUILD)/obj/kernels/cpu/$(unit)-$(isa).o)) \
    $(if $(filter avx2,$(CPU_ISAS)),$(BUILD)/obj/kernels/cpu/blocked-fma.o)

$(BUILD)/obj/kernels/cpu/rows32-%.o: kernels/cpu/rows.c
	@mkdir -p $(@D)
	$(COMPILE) $(VECTORISE) $(ISA_FLAGS_$*) -DREAL_BITS=32 -DVARIANT=cpu_rows32_$*

$(BUILD)/obj/kernels/cpu/rows64-%.o: kernels/cpu/rows.c
	@mkdir -p $(@D)
	$(COMPILE) $(VECTORISE) $(ISA_FLAGS_$*) -DREAL_BITS=64 -DVARIANT=cpu_rows64_$*

$(BUILD)/obj/kernels/cpu/blocked-%.o: kernels/cpu/blocked.c
	@mkdir -p $(@D)
	$(COMPILE) $(VECTORISE) $(ISA_FLAGS_$*) -DVARIANT=cpu_blocked_$*

# Specialised loops gain nothing on x86's portable path, which waits for libm's fma. Tracking their variables
# for a debugger would triple the compiler's time.
ONE_FORM_portable := $(filter avx2,$(CPU_ISAS))
$(BUILD)/obj/kernels/cpu/tiles-%.o: kernels/cpu/tiles.c
	@mkdir -p $(@D)
	$(COMPILE) -g1 $(if $(SANITIZE),-O1,-O2) $(if $(SANITIZE)$(ONE_FORM_$*),-DONE_FORM) $(ISA_FLAGS_$*) -DVARIANT=cpu_tiles_$*

$(BUILD)/obj/kernels/cpu/history-%.o: kernels/cpu/history.c
	@mkdir -p $(@D)
	$(COMPILE) $(if $(SANITIZE),-O1,-O2) $(ISA_FLAGS_$*) -DVARIANT=cpu_history_$*

VECTORISE := $(if $(SANITIZE),-O1,-O3)
