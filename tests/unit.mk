# Each tests/unit/test_*.c is a cmocka program; the other files there are shared by all.
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(call objects,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
CMOCKA_LIBS = $(call libraries,libs cmocka)

$(BUILD)/tests/test_%: $(BUILD)/obj/tests/unit/test_%.o $(UNIT_SUPPORT) $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBS) $(CUDA_LIBS) $(CMOCKA_LIBS) -o $@

.PHONY: test-unit
test-unit: $(UNIT_TESTS)
	@set -e; for program in $^; do $$program; done
