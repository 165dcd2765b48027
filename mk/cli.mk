# make test-cli   runs the command line as a user would, on the GPU if there is one
# make bench-load times the loading of a 1 GB Matrix Market file beside scipy.io.mmread

PYTHON ?= python3

test: test-cli

test-cli: $(BUILD)/krysp
	@command -v $(PYTHON) >/dev/null || { echo "The command line's tests need Python 3. On Debian: apt install python3"; exit 1; }
	KRYSP=$(abspath $<) REQUIRE_GPU=$(REQUIRE_GPU) $(PYTHON) -B tests/cli/run.py

bench-load: $(BUILD)/krysp
	$(PYTHON) tests/bench/load.py $<

.PHONY: test-cli bench-load
