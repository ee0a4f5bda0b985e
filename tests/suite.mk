# The test suites. PYTEST_FLAGS adds options, as in PYTEST_FLAGS='-k resume'.
PYTEST = WAVEGEN_BUILD='$(BUILD)' $(PYTHON) -m pytest tests --numprocesses $(JOBS) --dist worksteal $(PYTEST_FLAGS)
# .venv is installed without bytecode. If none may be written, each start of Python compiles what it imports.
unexport PYTHONDONTWRITEBYTECODE

# Each tests/*/test_*.c is a cmocka program.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/test_*.c))
CMOCKA_LIBS = $(call libraries,libs cmocka)

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) $^ $(LIBS) $(CUDA_LIBS) $(CMOCKA_LIBS) -o $@

.PHONY: setup-test setup-heavy test test-all test-programs test-unit test-light test-light-live test-heavy test-endurance
setup-test: setup
	@packaging/setup-python '$(PYTHON)' tests/requirements.txt

setup-heavy: setup-test
	@packaging/setup heavy
	@packaging/setup-python '$(PYTHON)' tests/requirements.txt tests/requirements-heavy.txt

test: setup-test
	@$(MAKE) $(PARALLEL) --silent test-programs
	@$(MAKE) $(PARALLEL) --output-sync test-unit test-light-live

# The pytest files start beside the unit tests, and their progress is not held back until they end.
test-light-live:
	@$(MAKE) --output-sync=none test-light

test-all: test setup-heavy
	@$(MAKE) test-heavy
	@$(MAKE) test-endurance

# TEST_PROGRAMS holds what the pytest files run or preload, besides gen.
test-programs: all $(UNIT_TESTS) $(TEST_PROGRAMS)

test-unit: $(UNIT_TESTS)
	@set -e; for program in $^; do $$program; done

test-light: test-programs
	$(PYTEST) -m 'not heavy and not gpu'

test-heavy: test-programs test-cuda-host
	$(PYTEST) -m 'heavy and not endurance and not gpu'

test-endurance: test-programs
	$(PYTEST) -m 'heavy and endurance and not gpu'
