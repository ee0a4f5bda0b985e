# make lint       clang-format, clang-tidy, ruff, mypy and shellcheck; -j runs them side by side
# make format     rewrite the sources in the project's style
sources = $(sort $(shell find generator kernels tests bench python -type f $(1) 2>/dev/null))
C_SOURCES = $(call sources,-name '*.c')
FORMATTED = $(call sources,\( -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.cpp' -o -name '*.hpp' \))
SCRIPTS = $(shell grep -rlE '^.!.*\b(ba)?sh$$' .ci tests bench 2>/dev/null)

TIDY_FLAGS_kernels/cpu/rows.c = $(ISA_FLAGS_portable) -DREAL_BITS=32 -DVARIANT=cpu_rows32_portable
TIDY_FLAGS_kernels/cpu/blocked.c = $(ISA_FLAGS_portable) -DVARIANT=cpu_blocked_portable

.PHONY: lint lint-format lint-tidy lint-python lint-shell format
lint: lint-format lint-tidy lint-python lint-shell

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

lint-tidy: $(addprefix tidy/,$(C_SOURCES))

# One file: make tidy/kernels/error.c
tidy/%: %
	@clang-tidy --quiet $< -- $(ALL_CPPFLAGS) -std=c11 $(WARNINGS) -fno-caret-diagnostics $(TIDY_FLAGS_$<)

lint-python:
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy --strict --ignore-missing-imports $(wildcard python/wavegen python/src/wavegen)

lint-shell:
	$(if $(SCRIPTS),shellcheck $(SCRIPTS))

format:
	clang-format -i $(FORMATTED)
	$(PYTHON) -m ruff format .
	$(PYTHON) -m ruff check --fix .
