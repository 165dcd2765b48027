# make petsc          the PETSc plugin, $(BUILD)/libkrysp_petsc.so
# make install-petsc  copies it and its header under PREFIX
# make test-petsc     its tests, on one and two ranks; part of `make test` where PETSc is found
# make bench-petsc    times it beside PETSc's own icc and ilu; needs a PETSc with CUDA
# Variables: PETSC_DIR and PETSC_ARCH (without them, pkg-config finds PETSc), PETSC_CC, MPIEXEC,
#            PETSC_BUILD=folder (for a second PETSc), PETSC_PYTHON (one with petsc4py), BENCH (see tests/petsc/bench.c)

PETSC_PACKAGE := $(if $(PETSC_DIR),$(PETSC_DIR)/$(PETSC_ARCH)/lib/pkgconfig/PETSc.pc,PETSc)
PETSC_VERSION := $(shell pkg-config --modversion $(PETSC_PACKAGE) 2>/dev/null)

ifeq ($(PETSC_VERSION),)
petsc install-petsc test-petsc bench-petsc:
	@echo "pkg-config did not find $(PETSC_PACKAGE). Set PETSC_DIR (and PETSC_ARCH), or on Debian:"
	@echo "apt install pkg-config libpetsc-real-dev"; exit 1

test: no-petsc
no-petsc:
	@echo "No PETSc: the plugin's tests did not run. See docs/petsc.md."
else
petsc_variable = $(shell pkg-config --variable=$(1) $(PETSC_PACKAGE))
PETSC_BUILD ?= $(BUILD)
PETSC_CC ?= $(call petsc_variable,ccompiler)
MPIEXEC ?= $(or $(filter-out %.uni,$(call petsc_variable,mpiexec)),mpiexec)
PETSC_INCLUDES := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(PETSC_PACKAGE)) \
                                            $(call petsc_variable,cudainclude))
PETSC_LIBS := $(shell pkg-config --libs $(PETSC_PACKAGE)) -Wl,-rpath,$(call petsc_variable,libdir)
PETSC_PLUGIN := $(PETSC_BUILD)/libkrysp_petsc.so
PETSC_OBJ := $(PETSC_BUILD)/obj/with-petsc
petsc_objects = $(patsubst %,$(PETSC_OBJ)/%.o,$(1))

# Objects are rebuilt when PETSc changes.
PETSC_IDENTITY = $(PETSC_VERSION) $(PETSC_CC) $(PETSC_INCLUDES) $(PETSC_LIBS)
ifneq ($(strip $(PETSC_IDENTITY)),$(strip $(file <$(PETSC_OBJ)/identity)))
.PHONY: $(PETSC_OBJ)/identity
endif
$(PETSC_OBJ)/identity:
	@mkdir -p $(@D) && echo '$(PETSC_IDENTITY)' > $@

$(PETSC_OBJ)/%.c.o: %.c $(FLAGS_FILE) $(PETSC_OBJ)/identity
	@mkdir -p $(@D) && echo "cc    $<"
	@$(PETSC_CC) $(C_FLAGS) -Wfatal-errors $(PETSC_INCLUDES) -MMD -MP -c $< -o $@

PETSC_LINK = @echo "link  $@" && $(PETSC_CC) $(SANITIZER) $(LDFLAGS) -o $@ $(filter %.o,$^)
WITH_PLUGIN := -L$(PETSC_BUILD) -lkrysp_petsc '-Wl,-rpath,$$ORIGIN'

# nodelete: PetscFinalize closes the plugin while OpenMP's threads still exist.
$(PETSC_PLUGIN): $(call petsc_objects,$(wildcard src/petsc/*.c)) $(LIBRARY_OBJECTS) src/petsc/exports.map
	$(PETSC_LINK) -shared -Wl,--version-script=src/petsc/exports.map,-z,nodelete $(PETSC_LIBS) $(LIBRARY_LIBS)

$(call petsc_objects,tests/test.c): private PETSC_INCLUDES += -Dmain=run_tests

$(PETSC_BUILD)/petsc-tests: $(call petsc_objects,$(wildcard tests/petsc/test_*.c) tests/petsc/support.c tests/test.c) \
                            $(PETSC_PLUGIN)
	$(PETSC_LINK) $(WITH_PLUGIN) $(PETSC_LIBS) -lm

$(PETSC_BUILD)/petsc-bench: $(call petsc_objects,tests/petsc/bench.c) $(IO_OBJECTS) $(PETSC_PLUGIN)
	$(PETSC_LINK) $(WITH_PLUGIN) $(PETSC_LIBS) $(IO_LIBS) -fopenmp -lm

$(PETSC_BUILD)/petsc-poisson: $(call petsc_objects,examples/petsc/poisson.c)
	$(PETSC_LINK) $(PETSC_LIBS) -lm

$(PETSC_BUILD)/petsc-linked: $(call petsc_objects,examples/petsc/linked.c) $(PETSC_PLUGIN)
	$(PETSC_LINK) $(WITH_PLUGIN) $(PETSC_LIBS) -lm

petsc: $(PETSC_PLUGIN)

install-petsc: $(PETSC_PLUGIN)
	install -d $(TO_INCLUDE) $(TO_LIB)
	install -m 644 include/krysp_petsc.h $(TO_INCLUDE)
	install -m 644 $< $(TO_LIB)

test: test-petsc

test-petsc: $(addprefix $(PETSC_BUILD)/petsc-,tests poisson linked)
	MPIEXEC='$(MPIEXEC)' PYTHON='$(PETSC_PYTHON)' tests/petsc/run $(PETSC_BUILD) $(if $(REQUIRE_GPU),--require-gpu)

bench-petsc: $(PETSC_BUILD)/petsc-bench
	$< $(BENCH)

$(addprefix tidy/,$(wildcard src/petsc/*.c tests/petsc/*.c examples/petsc/*.c)): TIDY_FLAGS += $(PETSC_INCLUDES) \
    $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(PETSC_CC) -show 2>/dev/null)))

-include $(call sources,$(PETSC_OBJ),*.d)
endif

uninstall: uninstall-petsc
uninstall-petsc:
	rm -f $(TO_INCLUDE)/krysp_petsc.h $(TO_LIB)/libkrysp_petsc.so

.PHONY: no-petsc petsc install-petsc uninstall-petsc test-petsc bench-petsc
