# LAPACK and cuSOLVER are loaded on first use, the latter also from the toolkit that built krysp.
LIBRARY_LIBS += -ldl
ifeq ($(CUDA),1)
LIBRARY_LIBS += -Wl,-rpath,$(CUDA_HOME)/lib64:$(CUDA_HOME)/lib
endif
