# make            the library and the command line, in $(BUILD)
# make demo       solves a problem
# make test       runs the tests; REQUIRE_GPU=1 makes a skipped GPU test a failure
# Variables: CUDA=0 (no toolkit), ARCH=90 (one GPU architecture), BUILD=folder, SANITIZE=address,undefined

BUILD ?= build
NVCC ?= $(or $(shell command -v nvcc),$(wildcard /usr/local/cuda/bin/nvcc))
CUDA ?= $(if $(NVCC),1,0)
CFLAGS ?= -O3 -g
NVCCFLAGS ?= -O3

INCLUDES := -Iinclude -Isrc -I.
C_FLAGS = -std=c11 -D_GNU_SOURCE -Wall -Wextra $(WERROR) -fPIC -fno-semantic-interposition -fno-math-errno \
          -fopenmp -DKRYSP_CUDA=$(CUDA) $(INCLUDES) $(SANITIZER) $(CFLAGS)
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
LIBRARY_LIBS := -fopenmp -lm

sources = $(sort $(shell find $(1) -name '$(2)' 2>/dev/null))
objects = $(patsubst %,$(BUILD)/obj/%.o,$(1))
LIBRARY_FOLDERS := src/device src/matrix src/solver krylov precond
LIBRARY_C := $(call sources,$(LIBRARY_FOLDERS),*.c)
LIBRARY_OBJECTS := $(call objects,$(LIBRARY_C))
IO_OBJECTS := $(call objects,$(call sources,src/io,*.c))
IO_LIBS := -lz
TEST_OBJECTS := $(call objects,$(wildcard tests/*.c))

all: $(BUILD)/krysp

ifeq ($(CUDA),1)
CUDA_HOME ?= $(abspath $(dir $(realpath $(NVCC)))..)
# Machine code for each family that the toolkit knows, and PTX of the newest for those to come.
ARCH ?= $(filter $(shell $(NVCC) --list-gpu-code | sed s/sm_//),75 80 90 100 120)
NVCC_FLAGS = -std=c++17 -DKRYSP_CUDA=1 $(INCLUDES) -Xcompiler -fPIC,-Wall,-Wextra,-Wno-unused-function \
             $(if $(WERROR),-Werror all-warnings -Xcompiler -Werror) -diag-suppress 177 -Xfatbin -compress-all \
             $(foreach a,$(ARCH),-gencode arch=compute_$(a),code=sm_$(a)) \
             -gencode arch=compute_$(lastword $(ARCH)),code=compute_$(lastword $(ARCH)) $(NVCCFLAGS)
# A C file with kernels is compiled a second time, for the GPU: see src/device/kernel.h.
LIBRARY_OBJECTS += $(call objects,$(call sources,$(LIBRARY_FOLDERS),*.cu)) \
                   $(call objects,$(addsuffix .gpu,$(shell grep -l '^.if HOST_CODE' /dev/null $(LIBRARY_C))))
LIBRARY_LIBS += -L$(CUDA_HOME)/lib64 -L$(CUDA_HOME)/lib -lcudart_static -lstdc++ -ldl -lrt -lpthread
endif

# Objects are rebuilt when the flags change.
FLAGS_FILE := $(BUILD)/obj/flags
FLAGS = $(CC) $(C_FLAGS) $(NVCC_FLAGS)
ifneq ($(strip $(FLAGS)),$(strip $(file <$(FLAGS_FILE))))
.PHONY: $(FLAGS_FILE)
endif
$(FLAGS_FILE):
	@mkdir -p $(@D)
	@printf '#include <zlib.h>\n#include <omp.h>\n' | $(CC) $(C_FLAGS) -fsyntax-only -x c - || { \
	  echo "krysp needs a C compiler with OpenMP, and zlib. On Debian: apt install gcc zlib1g-dev"; exit 1; }
	@echo '$(FLAGS)' > $@

$(BUILD)/obj/%.c.o: %.c $(FLAGS_FILE)
	@mkdir -p $(@D) && echo "cc    $<"
	@$(CC) $(C_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.c.gpu.o: %.c $(FLAGS_FILE)
	@mkdir -p $(@D) && echo "nvcc  $<"
	@$(NVCC) $(NVCC_FLAGS) -MMD -MP -x cu -c $< -o $@

$(BUILD)/obj/%.cu.o: %.cu $(FLAGS_FILE)
	@mkdir -p $(@D) && echo "nvcc  $<"
	@$(NVCC) $(NVCC_FLAGS) -MMD -MP -c $< -o $@

LINK = @echo "link  $@" && $(CC) $(SANITIZER) $(LDFLAGS) -o $@ $^

$(BUILD)/krysp: $(call objects,$(call sources,src/cli,*.c)) $(IO_OBJECTS) $(LIBRARY_OBJECTS)
	$(LINK) $(IO_LIBS) $(LIBRARY_LIBS)

$(BUILD)/tests: $(TEST_OBJECTS) $(IO_OBJECTS) $(LIBRARY_OBJECTS)
	$(LINK) $(IO_LIBS) $(LIBRARY_LIBS)

demo: $(BUILD)/krysp
	$(BUILD)/krysp solve diffusion3d:50

# The files in mk/ add their own suites to this target.
test: test-library

test-library: $(BUILD)/tests
	$(BUILD)/tests $(if $(REQUIRE_GPU),--require-gpu)

clean:
	rm -rf $(BUILD)

.PHONY: all demo test test-library clean
include $(wildcard mk/*.mk)
-include $(call sources,$(BUILD)/obj,*.d)
