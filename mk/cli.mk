# make test-cli   runs the command line as a user would, on the GPU if there is one
# make bench-load times the loading of a 1 GB Matrix Market file beside scipy.io.mmread
# make fuzz       runs libFuzzer on the file readers for FUZZ_SECONDS; it needs clang

PYTHON ?= python3
FUZZ_SECONDS ?= 600

test: test-cli

test-cli: $(BUILD)/krysp
	@command -v $(PYTHON) >/dev/null || { echo "The command line's tests need Python 3. On Debian: apt install python3"; exit 1; }
	KRYSP=$(abspath $<) REQUIRE_GPU=$(REQUIRE_GPU) $(PYTHON) -B tests/cli/run.py

bench-load: $(BUILD)/krysp
	$(PYTHON) tests/bench/load.py $<

$(BUILD)/fuzz/readers: tests/fuzz/readers.c tests/well_formed.h $(wildcard src/io/*)
	@mkdir -p $(@D)
	clang -std=c11 -D_GNU_SOURCE -O1 -g -fopenmp -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
	  $(INCLUDES) $(filter %.c,$^) -o $@ $(IO_LIBS) -lm

fuzz: $(BUILD)/fuzz/readers
	$(PYTHON) -B tests/fuzz/seeds.py $(<D)/corpus
	OMP_NUM_THREADS=1 $< $(<D)/corpus -artifact_prefix=$(<D)/ -max_total_time=$(FUZZ_SECONDS) -max_len=2048 \
	  -timeout=10 -malloc_limit_mb=256

.PHONY: test-cli bench-load fuzz
