# make fuzz-npy, which make fuzz includes: libFuzzer on the header of a .npy file. It takes the variables of
# tests/config/fuzz/build.mk, and its corpus grows in $(BUILD)-fuzz/npy-corpus.
$(BUILD)/fuzz-npy: $(call objects,tests/input/fuzz/npy.c) $(LIBRARY_OBJECTS)
	$(CC) $(ALL_LDFLAGS) -fsanitize=fuzzer $^ $(LIBS) -o $@

.PHONY: fuzz fuzz-npy
fuzz: fuzz-npy
fuzz-npy: fuzz-program
	@$(MAKE) $(PARALLEL) --silent BUILD=$(FUZZ_BUILD) CC=clang CUDA=0 CFLAGS='-O1 -g1' \
	    VECTORISE='-O0 -fno-sanitize=all' SANITIZE=fuzzer-no-link,address,undefined $(FUZZ_BUILD)/fuzz-npy
	@mkdir -p $(FUZZ_BUILD)/npy-corpus
	@python3 tests/input/fuzz/seeds.py $(FUZZ_BUILD)/npy-corpus
	$(FUZZ_BUILD)/fuzz-npy -seed=$(FUZZ_SEED) -runs=$(FUZZ_RUNS) -max_len=512 -timeout=20 -verbosity=0 \
	    -print_funcs=0 -print_final_stats=1 -artifact_prefix=$(FUZZ_BUILD)/ $(FUZZ_BUILD)/npy-corpus
