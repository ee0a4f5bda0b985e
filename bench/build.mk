# make bench. BENCH holds the options of `python -m bench`.
# JAX uses a GPU only through a plug-in.
BENCH_REQUIREMENTS = bench/requirements.txt $(if $(wildcard /dev/nvidiactl),bench/requirements-gpu.txt)

# Only the tables go to the standard output. A peer that cannot be installed is named there.
.PHONY: bench bench-page
bench:
	@packaging/setup build >&2
	@packaging/setup-python '$(PYTHON)' tests/requirements.txt >&2 || true
	@packaging/setup-python '$(PYTHON)' $(BENCH_REQUIREMENTS) >&2 || true
	@$(MAKE) $(PARALLEL) --silent all >&2
	@$(PYTHON) -m bench --gen $(BUILD)/gen $(BENCH)

# Measures the CPU, and rewrites the table and the chart of docs/performance.md. The full report stays in $(BUILD).
bench-page:
	@mkdir -p $(BUILD)
	@$(MAKE) --silent bench BENCH='--device cpu --save $(BUILD)/figures.json$(if $(BENCH), $(BENCH))' > $(BUILD)/figures.md
	@$(PYTHON) -m bench.page $(BUILD)/figures.json

# Built apart from dist/wavegen, since its programs are stripped.
KIT ?= dist/gpu-kit.tar.gz
# Three of its programs hold the kernels, so every architecture would not fit its 45 MiB.
KIT_ARCHS = $(if $(filter file,$(origin CUDA_ARCHS)),80 90,$(CUDA_ARCHS))
.PHONY: gpu-kit
gpu-kit:
	@packaging/setup build test
	@$(MAKE) $(PARALLEL) --silent CUDA=1 CUDA_ARCHS='$(KIT_ARCHS)' dist DIST=$(BUILD)/gpu-kit WITH_TESTS=1
	@packaging/gpu-kit $(BUILD)/gpu-kit '$(KIT)'

# The same PTX as the product's, assembled for the two generations that most clusters have.
REPORTED := $(addprefix $(BUILD)/report/,$(filter-out rows%,$(KERNEL_UNITS)))
NVDISASM ?= $(wildcard $(dir $(NVCC))nvdisasm)

$(BUILD)/report/%.ptx: kernels/cuda/%.cu $(BUILD)/flags/cuda
	@mkdir -p $(@D)
	$(NVCC_COMPILE) -arch=compute_75 -DREAL_BITS=32 -ftz=true -MMD -MP -ptx $< -o $@

# UPDATE=1 makes the present counts the budget.
.PHONY: kernel-report
kernel-report:
	@packaging/setup-python '$(PYTHON)' $(if $(NVDISASM),tests/requirements.txt,bench/requirements-report.txt) >&2
	@$(MAKE) $(PARALLEL) --silent CUDA=1 $(REPORTED:=.ptx) >&2
	@$(PYTHON) -m bench.kernel_report --ptxas $(dir $(NVCC))ptxas $(if $(NVDISASM),--nvdisasm $(NVDISASM)) \
	    $(if $(UPDATE),--update) $(REPORTED:=.ptx)
