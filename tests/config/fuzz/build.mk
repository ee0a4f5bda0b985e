# make fuzz: libFuzzer on the readers of configs, colour maps and .npy headers. The defaults give a short run. With
# FUZZ_RUNS=-1, one of the FUZZERS goes on until Ctrl-C. Each corpus grows in $(BUILD)-fuzz/corpus-NAME, and a
# failing input is saved beside it.
FUZZ_RUNS ?= 100000
FUZZ_SEED ?= 1
FUZZ_BUILD = $(BUILD)-fuzz
FUZZERS = fuzz-config fuzz-colormap fuzz-npy

$(addprefix $(BUILD)/,$(FUZZERS)): $(BUILD)/fuzz-%: $(call objects,tests/config/fuzz/%.c) $(LIBRARY_OBJECTS)
	$(CC) $(ALL_LDFLAGS) -fsanitize=fuzzer $^ $(LIBS) -o $@

.PHONY: fuzz fuzz-program $(FUZZERS)
fuzz-program:
	@packaging/setup build fuzz
	@$(MAKE) $(PARALLEL) --silent BUILD=$(FUZZ_BUILD) CC=clang CUDA=0 CFLAGS='-O1 -g1' \
	    SANITIZE=fuzzer-no-link,address,undefined \
	    $(addprefix $(FUZZ_BUILD)/,$(FUZZERS))
	@$(if $(wildcard $(PYTHON)),$(PYTHON),python3) tests/config/fuzz/seeds.py $(FUZZ_BUILD)

fuzz: $(FUZZERS)
$(FUZZERS): fuzz-%: fuzz-program
	$(FUZZ_BUILD)/$@ -seed=$(FUZZ_SEED) -runs=$(FUZZ_RUNS) -max_len=4096 -timeout=20 -verbosity=0 \
	    -print_funcs=0 -print_final_stats=1 -dict=$(FUZZ_BUILD)/words-$* -artifact_prefix=$(FUZZ_BUILD)/ \
	    $(FUZZ_BUILD)/corpus-$*
