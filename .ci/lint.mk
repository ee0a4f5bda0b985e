# make lint and make format. Each lint-* goal runs one linter, and installs nothing.
# generator/api/dlpack/ is a copy of another project's code.
sources = $(sort $(filter-out generator/api/dlpack/%, \
    $(shell find generator kernels tests bench python -type f $(1) 2>/dev/null)))
# The C files of the CUDA back end need the toolkit's headers.
C_SOURCES = $(filter-out $(if $(CUDA_LIBS),,$(KERNEL_C)),$(call sources,-name '*.c'))
FORMATTED = $(call sources,\( -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.cpp' -o -name '*.hpp' \))
SCRIPTS = $(shell grep -rlIE '^.!.*\b(ba)?sh$$' .ci packaging tests bench 2>/dev/null)

TIDY_FLAGS_kernels/cpu/rows.c = $(ISA_FLAGS_portable) -DREAL_BITS=32 -DVARIANT=cpu_rows32_portable
TIDY_FLAGS_kernels/cpu/passes.c = $(ISA_FLAGS_portable) -DREAL_BITS=32 -DVARIANT=cpu_passes32_portable

setup-lint:
	@packaging/setup build test lint
	@packaging/setup-python '$(PYTHON)' tests/requirements.txt .ci/requirements-lint.txt

.PHONY: setup-lint lint lint-format lint-includes lint-tidy lint-python lint-shell format
lint: setup-lint
	@$(MAKE) $(PARALLEL) --keep-going lint-format lint-includes lint-python lint-shell lint-tidy

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

lint-includes:
	@$(PYTHON) .ci/check-includes

lint-tidy: $(addprefix tidy/,$(C_SOURCES))

# One file: make tidy/kernels/core/error.c
tidy/%: %
	@clang-tidy --quiet $< -- $(ALL_CPPFLAGS) $(CUDA_CPPFLAGS) -std=c11 $(WARNINGS) \
	    -fno-caret-diagnostics $(TIDY_FLAGS_$<)

lint-python:
	$(PYTHON) -m ruff check . .ci/check-includes packaging/gpu-kit-check
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy --config-file .ci/mypy.ini $(wildcard python/wavegen python/examples) bench docs/keys.py

lint-shell:
	$(if $(SCRIPTS),shellcheck $(SCRIPTS))

format: setup-lint
	clang-format -i $(FORMATTED)
	$(PYTHON) -m ruff format .
	$(PYTHON) -m ruff check --fix .
