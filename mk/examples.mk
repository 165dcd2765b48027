# make examples        builds the programs of examples/ in $(BUILD)/examples
# make test-package    runs them and the code in docs/, and builds programs against an installed copy
# make docs-options    rewrites the tables of docs/options.md from the library's own
# make distcheck       builds, installs and uses the source archive and a clone, without CUDA
# make bench-stepping  times new values, uploads and a second solve on the GPU; BENCH names the problems

EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))
WITH_KRYSP := -L$(BUILD) -lkrysp -Xlinker -rpath -Xlinker '$$ORIGIN/..' -lm

$(EXAMPLES): $(BUILD)/examples/%: examples/%.c $(BUILD)/libkrysp.so
	@mkdir -p $(@D) && echo "cc    $<"
	@$(CC) -std=c99 -pedantic -Wall -Wextra $(WERROR) -Iinclude $(SANITIZER) $(CFLAGS) $< -o $@ $(WITH_KRYSP)

examples: $(EXAMPLES)

ifeq ($(CUDA),1)
examples: $(BUILD)/examples/device_pointers

$(BUILD)/examples/device_pointers: $(call objects,examples/device_pointers.cu) $(BUILD)/libkrysp.so
	@mkdir -p $(@D) && echo "link  $@"
	@$(CC) $(SANITIZER) $(LDFLAGS) $< -o $@ $(WITH_KRYSP) $(LIBRARY_LIBS)

$(BUILD)/tests: $(call objects,tests/caller.cu)

$(BUILD)/bench-stepping: $(call objects,tests/bench/stepping/main.cu tests/bench/gpu.cu) $(IO_OBJECTS) $(LIBRARY_OBJECTS)
	$(LINK) $(IO_LIBS) $(LIBRARY_LIBS)

bench-stepping: $(BUILD)/bench-stepping
	$< $(BENCH)
endif

test: test-package

# The tests run make themselves, which inherits this one's variables.
PACKAGE_TESTS = KRYSP_BUILD=$(abspath $(BUILD)) SANITIZER='$(SANITIZER)' REQUIRE_GPU=$(REQUIRE_GPU) \
                MAKE='$(MAKE_COMMAND)' $(PYTHON) -B tests/package/run.py

test-package: $(BUILD)/krysp $(BUILD)/libkrysp.so $(BUILD)/libkrysp.a $(BUILD)/tests-options examples
	$(PACKAGE_TESTS) examples install docs

$(BUILD)/tests-options: $(call objects,tests/package/options.c) $(LIBRARY_OBJECTS)
	$(LINK) $(LIBRARY_LIBS)

docs-options: $(BUILD)/tests-options
	{ sed '/-->$$/q' docs/options.md && $<; } > $(BUILD)/options.md && cp $(BUILD)/options.md docs/options.md

distcheck: dist
	ARCHIVE=$(abspath $(DIST_ARCHIVE)) $(PACKAGE_TESTS) dist

.PHONY: examples test-package docs-options distcheck bench-stepping
