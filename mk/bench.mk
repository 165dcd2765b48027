# make bench      times krysp beside cuSPARSE + cuBLAS on the GPU
# Variables: MATRICES=folder (the small SuiteSparse matrices), BENCH='--suite default large' (see bench --help)

ifeq ($(CUDA),1)
BENCH_OBJECTS := $(call objects,$(wildcard tests/bench/*.c tests/bench/*.cu))

$(BUILD)/bench: $(BENCH_OBJECTS) $(IO_OBJECTS) $(LIBRARY_OBJECTS)
	$(LINK) $(IO_LIBS) $(LIBRARY_LIBS) -lcusparse -lcublas -Wl,-rpath,$(CUDA_HOME)/lib64:$(CUDA_HOME)/lib

bench: $(BUILD)/bench
	$(BUILD)/bench $(if $(MATRICES),--matrices '$(MATRICES)') $(BENCH)
else
bench:
	@echo "The benchmark needs the CUDA toolkit: put nvcc on PATH."; exit 1
endif

.PHONY: bench
