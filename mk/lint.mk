# make lint       clang-format, clang-tidy, ruff and mypy; -j spreads clang-tidy over the cores
# make format     rewrites the sources in the project's style
# make tidy/FILE  clang-tidy on one C file. A file that needs more flags says: tidy/FILE: TIDY_FLAGS += -I...

LINT_FOLDERS := $(filter-out build% $(BUILD)/,$(wildcard */))
LINT_C := $(call sources,$(LINT_FOLDERS),*.c)
LINT_C_AND_CUDA := $(LINT_C) $(foreach pattern,*.h *.cu *.cuh,$(call sources,$(LINT_FOLDERS),$(pattern)))
# Tests need no type annotations.
LINT_TYPED_PYTHON := $(filter-out tests/%,$(call sources,$(LINT_FOLDERS),*.py))
LINT_TYPED_PYTHON += $(wildcard tests/bench/*.py)
TIDY_TARGETS := $(addprefix tidy/,$(LINT_C))
TIDY_FLAGS = -std=c11 -D_GNU_SOURCE -Wall -Wextra -fopenmp -DKRYSP_CUDA=$(CUDA) $(INCLUDES) \
             $(if $(CUDA_HOME),-isystem $(CUDA_HOME)/include)

# The states that the static analyser explores in a function. The default, 225,000, takes minutes in all.
ANALYSER_BUDGET ?= -Xclang -analyzer-config -Xclang max-nodes=40000

lint: lint-format lint-python $(TIDY_TARGETS)

lint-format:
	@echo "clang-format" && clang-format --dry-run --Werror $(LINT_C_AND_CUDA)

lint-python:
	ruff check .
	ruff format --check .
	$(if $(strip $(LINT_TYPED_PYTHON)),mypy $(LINT_TYPED_PYTHON))

$(TIDY_TARGETS): tidy/%: $(BUILD)/obj/%.tidy$(CUDA)

# A file that has passed is checked again when it, a header of its or the settings change.
# Without carets, clang does not count aloud the warnings that it hid in system headers.
$(BUILD)/obj/%.c.tidy$(CUDA): %.c .clang-tidy mk/lint.mk
	@mkdir -p $(@D) && echo "tidy  $<"
	@$(CC) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics $(ANALYSER_BUDGET)
	@touch $@

format:
	@echo "clang-format" && clang-format -i $(LINT_C_AND_CUDA)
	ruff check --select I --fix .
	ruff format .

.PHONY: lint lint-format lint-python format $(TIDY_TARGETS)
